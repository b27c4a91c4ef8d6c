import { own } from '../../model/collections.js';
import { conditionOf } from '../../model/pods.js';
import { describeAmount } from '../../model/quantity.js';
import { parseInt64 } from '../../model/selectors.js';
import type { NodeInfo } from '../../model/snapshot.js';
import { TOPOLVM_CAPACITY } from '../../model/well-known.js';
import { isOpen, nodesOf, type Case } from '../case.js';
import type { Finding } from '../finding.js';
import { NOT_OFFERED_CAUSES } from '../placement/resource-not-offered.js';
import { PROVISIONING_CAUSES } from '../storage/provisioning.js';
import { nameNodes, says } from '../wording.js';

const MOST_NODES_SHOWN = 3;
const REFUSAL = /out of VG free space|(no|bad) capacity annotation/;
const NOT_IGNORED = /Insufficient (topolvm\.[a-z.]+\/capacity)/;

const show = (bytes: bigint): string => describeAmount('storage', bytes);

/** Undefined if each volume group of the node has room. */
function shortageOn({ name, node }: NodeInfo, wanted: readonly (readonly [string, string])[]): string | undefined {
  for (const [key, bytes] of wanted) {
    const deviceClass = key.slice(key.indexOf('/') + 1);
    const [free, needed = 0n] = [own(node.metadata.annotations, key), bytes].map(parseInt64);
    if (free === undefined) return `${name} reports no volume group for device class ${deviceClass}.`;
    if (free < needed)
      return `The volume group of device class ${deviceClass} has ${show(free)} free on ${name}; the pod wants ${show(needed)}.`;
  }
  return undefined;
}

/** TopoLVM's scheduler extender compares an annotation of the pod with the same one of each node. */
export function topolvm({ pod, verdicts }: Case): Finding | undefined {
  const said = conditionOf(pod, 'PodScheduled')?.message ?? '';
  const resource = NOT_IGNORED.exec(said)?.[1];
  const notes = ['Or have TopoLVM track storage capacity, and turn its pod webhook off.'];
  if (resource)
    return NOT_OFFERED_CAUSES.ResourceNotOffered({
      headline: `TopoLVM's webhook has it request ${resource}, which no node offers and the scheduler was not told to ignore`,
      culprit: `Resource/${resource}`,
      holdsPod: true,
      advice: { title: "have an administrator add TopoLVM's extender to the scheduler's configuration", notes },
    });
  const wanted = Object.entries(pod.metadata.annotations ?? {}).filter(([key]) => TOPOLVM_CAPACITY.test(key));
  // Without the annotations or the nodes, the extender's message is all there is to go by.
  const isKnown = wanted.length > 0 && verdicts.length > 0;
  if (!isKnown && !REFUSAL.test(said)) return undefined;
  const open = nodesOf(verdicts.filter(isOpen));
  const shortages = open.flatMap((node) => shortageOn(node, wanted) ?? []);
  if (isKnown && (open.length === 0 || shortages.length < open.length)) return undefined;
  return PROVISIONING_CAUSES.InsufficientStorageCapacity({
    headline: `TopoLVM finds no room for its volumes in a volume group${open.length > 0 ? ` of ${nameNodes(open)}` : ''}`,
    culprit: 'CSIDriver/topolvm.io',
    evidence: isKnown ? shortages.slice(0, MOST_NODES_SHOWN) : [says('The scheduler', said)],
    holdsPod: true,
    advice: { title: 'extend or free a volume group, or make the claim anew with a smaller request' },
  });
}
