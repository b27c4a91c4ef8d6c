import { condense } from '../../events/condense.js';
import { provisioningHistory, type ProvisioningFailure } from '../../events/provisioner.js';
import { isBlockDisk, isCsi, looksLikeFileService, topologyKeysOn } from '../../knowledge/drivers.js';
import { interpret } from '../../knowledge/signatures/match.js';
import { PROVISIONER, PROVISIONER_RETRIES } from '../../knowledge/signatures/storage.js';
import { memoize, present } from '../../model/collections.js';
import { describing } from '../../model/edit.js';
import { createdAt, lastSeen, reporterOf, timesSeen } from '../../model/history.js';
import { namesOf, namespaceOf, qualifiedName } from '../../model/kinds.js';
import type { Pod, StorageClass } from '../../model/kube/index.js';
import { isPending } from '../../model/pods.js';
import { count, describeDuration, listOf } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import { waitsForConsumer } from '../../model/storage.js';
import type { Case } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import { heardIn, type Debt } from '../ties/debt.js';
import { REPEATS_WITHIN } from '../ties/pod-statements.js';
import { ago } from '../wording.js';
import { describeRequest, heldByClass, remakeClaim, type Chain } from './chain.js';
import { DRIVER_CAUSES, driverNotInstalled } from './node-plugin.js';

export const PROVISIONING_CAUSES = defineCauses('storage', {
  /**
   * The volume has been asked for, or an existing one is about to be bound, and nothing is known to be wrong. A
   * recent failure that the cluster no longer bears out is quoted. **Fix:** Wait.
   */
  ProvisioningInProgress: { simulated: true, awaitsProvisioner: true },
  /**
   * The provisioner has not answered within 2 minutes, or not finished within 10, and reports no failure. **Fix:**
   * Check that its controller runs, and read its log.
   */
  ProvisioningStalled: { simulated: true, provisionerFault: true, awaitsProvisioner: true },
  /**
   * The provisioner's `ProvisioningFailed` event speaks of permissions or credentials. **Fix:** The owner of the
   * cloud or storage account mends the driver's role. The provisioner retries by itself.
   */
  ProvisioningDenied: { simulated: true, provisionerFault: true },
  /**
   * The provisioner's event speaks of a quota or limit at the storage provider. **Fix:** The owner of the account
   * raises it.
   */
  ProvisioningQuotaExceeded: { simulated: true, provisionerFault: true },
  /**
   * The provisioner rejects the claim's size, access mode or selector, or the class's parameters. Its event is
   * quoted. `ReadWriteMany` on a well-known block driver is reported without one. **Fix:** Make the claim anew, or
   * have the class replaced. Neither can be edited.
   */
  ProvisioningRequestInvalid: { simulated: true, provisionerFault: true },
  /**
   * The provisioner's event reports a backend without room, a timeout, or an error of no known kind. **Fix:** Read
   * the quoted error, then the controller's log.
   */
  ProvisioningFailed: { simulated: true, provisionerFault: true, owedBy: 'provisioner' },
  /**
   * The claim has no volume yet, and its `volume.kubernetes.io/selected-node` annotation names a node that is gone or
   * now rejects the pod. The scheduler refuses every other node. **Fix:** Remove the annotation.
   */
  StaleSelectedNode: { simulated: true },
  /**
   * `allowedTopologies` uses a key that the CSI driver does not report, so the filters pass and the provisioner
   * refuses. Found from the node's CSINode, or from the claim's event where that cannot be read. **Fix:** Write the
   * same values under the driver's key.
   */
  TopologyKeyNotReported: { simulated: true, inAllowedTopologies: true },
  /**
   * The class's `allowedTopologies` match none of the nodes that could take the pod. The answer sets the allowed
   * values beside those that the nodes have. **Fix:** Widen `allowedTopologies`, which can be edited in place, or add
   * a node within them.
   */
  AllowedTopologiesExcludeNodes: { rules: ['VolumeBinding'] },
  /**
   * The driver publishes CSIStorageCapacity objects, and none has room for the claim on the nodes in question. The
   * largest offer is named. For TopoLVM's extender, the capacity annotations of the pod and the nodes are compared;
   * other fixes for such a pod are not proven. **Fix:** Add or free space, or make the claim anew with a smaller
   * request.
   */
  InsufficientStorageCapacity: {},
});

/** A provisioner that runs announces each claim within seconds. */
const USUAL_ANSWER = 2 * 60_000;
/** As long as the scheduler itself waits for a volume. */
const USUAL_PROVISIONING = 10 * 60_000;

/** `Claim data (10Gi, class gp3)`. */
export const describeNeed = ({ name, claim, className }: Chain): string =>
  `Claim ${name} (${describeRequest(claim)}, class ${className})`;

export function quoteFailure({ event }: ProvisioningFailure, snapshot: Snapshot): string {
  const times = timesSeen(event) > 1 ? `${count(timesSeen(event), 'time')}, last ` : '';
  return `ProvisioningFailed (${times}${ago(lastSeen(event), snapshot)}): ${condense(event.message ?? '')}`;
}

/** Whether the cluster's objects show if the failure still holds. If they do, another finding reports it. */
function isCheckable({ kind }: ProvisioningFailure, chain: Chain, snapshot: Snapshot): boolean {
  const { storageClass, selectedNode = '', provisioner = '' } = chain;
  if (kind === 'classMissing') return true;
  if (!storageClass || !waitsForConsumer(storageClass) || !snapshot.knows('Node') || !snapshot.knows('CSINode'))
    return false;
  // A driver that is registered without topology keys gets the same error.
  if (kind === 'driverNotOnNode') return topologyKeysOn(selectedNode, provisioner, snapshot)?.length !== 0;
  return kind === 'nodeGone' || kind === 'topology';
}

/** A local provisioner makes each volume with a pod that has the volume's name. */
const pendingHelpers = memoize((pods: readonly Pod[]) =>
  pods.filter((pod) => isPending(pod) && pod.metadata.name.includes('pvc-')),
);

function provisionerDebt({ claim, events, provisioner, selectedNode }: Chain, snapshot: Snapshot): Debt {
  const volume = claim.metadata.uid && `pvc-${claim.metadata.uid}`;
  const { apiGroup: group, kind = '', name = '' } = claim.spec.dataSourceRef ?? claim.spec.dataSource ?? {};
  return {
    role: 'provisioner',
    program: provisioner,
    nodes: selectedNode ? [selectedNode] : undefined,
    names: present([qualifiedName(claim), claim.metadata.name, volume]),
    reporters: events.map(reporterOf),
    pods: pendingHelpers(snapshot.list('Pod')).filter(({ metadata }) => volume && metadata.name.endsWith(volume)),
    objects: group ? [{ group, kind, name, namespace: namespaceOf(claim) }] : [],
  };
}

const REFUSES_MODE =
  /access ?modes?|MULTI_NODE|multi.?node|ReadWriteOnce|capabilit(y|ies).{0,40}(not supported|unsupported)/i;

/** A shared claim of a class whose volumes serve one node: by the provisioner's error, or by what the driver is known to be. */
function unsupportedAccessMode(chain: Chain, snapshot: Snapshot, said = ''): Finding | undefined {
  const { name, claim, className, provisioner = '' } = chain;
  const mode = claim.spec.accessModes?.find((one) => one.endsWith('Many'));
  const isKnown = mode === 'ReadWriteMany' && claim.spec.volumeMode !== 'Block' && isBlockDisk(provisioner);
  if (!mode || !(isKnown || REFUSES_MODE.test(said))) return undefined;
  const shares = (one: StorageClass) => one.provisioner !== provisioner && looksLikeFileService(one.provisioner);
  const sharing = listOf(namesOf(snapshot.list('StorageClass').filter(shares)), 3, 'or');
  const toShare = sharing ? `in class ${sharing}` : 'in a class of a file service, such as NFS';
  const changes = ['as ReadWriteOnce, if pods on different nodes need not share it', `${toShare}, if they must`];
  return PROVISIONING_CAUSES.ProvisioningRequestInvalid({
    ...heldByClass(chain),
    headline: `its claim ${name} asks for ${mode}, which class ${className} cannot give`,
    message: `Claim ${name} is ${mode}, and a volume of ${provisioner} serves one node at a time.`,
    advice: changes.map((change) => ({ ...remakeClaim(claim, change), lastResort: false })),
  });
}

/** The provisioner's last failure, of those that cannot be checked against the cluster's objects. */
export function reportedFailure(chain: Chain, snapshot: Snapshot, oldest = Infinity): Finding | undefined {
  const { name, className, provisioner: driver, selectedNode: node = 'any node' } = chain;
  const failure = provisioningHistory(chain.events).failures.find((it) => !isCheckable(it, chain, snapshot));
  if (!failure || snapshot.now - lastSeen(failure.event) >= oldest) return undefined;
  const { message = '' } = failure.event;
  const ofMode = unsupportedAccessMode(chain, snapshot, message);
  if (ofMode) return ofMode.with({ evidence: [quoteFailure(failure, snapshot)] });
  const { code, details } = interpret(PROVISIONER, message, { driver, claim: name, class: className, node });
  const cause = { ...PROVISIONING_CAUSES, ...DRIVER_CAUSES }[code];
  return cause({
    ...details,
    ...heldByClass(chain),
    message: `${describeNeed(chain)} has the event ${quoteFailure(failure, snapshot)}`,
    heard: { ...heardIn(failure.event, 'the driver'), hasRemedy: !cause.traits.owedBy },
    debt: cause.traits.owedBy && provisionerDebt(chain, snapshot),
  });
}

/** Set for a claim whose CSI driver is nowhere, and has never answered. */
export function absentDriver(chain: Chain, snapshot: Snapshot): Finding | undefined {
  const { provisioner, storageClass, events } = chain;
  if (!provisioner || !isCsi(provisioner, snapshot) || provisioningHistory(events).answered) return undefined;
  const finding = driverNotInstalled(provisioner, describeNeed(chain), snapshot, storageClass);
  return finding?.with({ debt: { ...provisionerDebt(chain, snapshot), isHunch: true } });
}

function waiting(chain: Chain, { pod, snapshot }: Case): Finding {
  const { name, claim, events, selectedNode: node, provisioner = 'its provisioner' } = chain;
  const { askedAt, answered, failures } = provisioningHistory(events);
  const [failure] = failures;
  if (failure && snapshot.now - lastSeen(failure.event) < REPEATS_WITHIN)
    return PROVISIONING_CAUSES.ProvisioningInProgress({
      ...heldByClass(chain),
      headline: "its volume awaits the provisioner's next attempt",
      message: `${describeNeed(chain)} has the event ${quoteFailure(failure, snapshot)}`,
      evidence: `The cluster as it is now does not bear that out. ${PROVISIONER_RETRIES}`,
      waitHelps: null,
    });
  const created = (node ? [claim, pod] : [claim]).map((one) => createdAt(one) ?? snapshot.now);
  const waited = snapshot.now - (askedAt ?? Math.max(...created));
  const source = claim.spec.dataSourceRef ?? claim.spec.dataSource;
  const evidence = [source && `It is to be filled from ${source.kind} ${source.name}, which must be ready first.`];
  const details = {
    ...heldByClass(chain),
    headline: 'its volume is being provisioned',
    message: `${describeNeed(chain)} has waited ${describeDuration(waited)} for ${provisioner} to make a volume${node ? ` for ${node}` : ''}.`,
    debt: {
      ...provisionerDebt(chain, snapshot),
      onceTraced: `its claim ${name} has had no volume from ${provisioner}`,
    },
  };
  // Without even the volume controller's event, silence says nothing about the provisioner.
  const isSilent = !answered && askedAt !== undefined;
  if (waited < (isSilent ? USUAL_ANSWER : USUAL_PROVISIONING))
    return PROVISIONING_CAUSES.ProvisioningInProgress({ ...details, evidence, waitHelps: true });
  const calls = describing('pvc', name, namespaceOf(claim));
  return PROVISIONING_CAUSES.ProvisioningStalled({
    ...details,
    headline: isSilent ? `${provisioner} does not answer its claim` : 'its volume is taking too long to be provisioned',
    evidence: [
      isSilent && 'The provisioner has left no event on the claim, so it is probably not running.',
      ...evidence,
    ],
    waitHelps: isSilent ? undefined : null,
    advice: { title: "have an administrator check the provisioner's controller", calls },
  });
}

/** For a claim whose volume has been asked for: the provisioner fails, is absent, or is at work. */
export const provisioningFinding = (chain: Chain, podCase: Case): Finding =>
  reportedFailure(chain, podCase.snapshot) ??
  absentDriver(chain, podCase.snapshot) ??
  unsupportedAccessMode(chain, podCase.snapshot) ??
  waiting(chain, podCase);
