import { own, unique } from '../../model/collections.js';
import type { PersistentVolume } from '../../model/kube/index.js';
import { listOf } from '../../model/prose.js';
import { describeLabel } from '../../model/selectors.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { provisions, waitsForConsumer } from '../../model/storage.js';
import { isZoneKey } from '../../model/well-known-labels.js';
import { requiredNodeAffinity } from '../../predicates/node-affinity.js';
import type { NodeVerdict } from '../../predicates/predicate.js';
import { topologyKeysOn } from '../../simulate/provisioner.js';
import { culpritOf } from '../case.js';
import { defineCauses, type Detector, type Finding, type FindingDetails } from '../finding.js';
import { isSelected, nodesOf } from '../rejections.js';
import { nameNodes } from '../wording.js';
import {
  claimRejections,
  describeReclaim,
  driverOfVolume,
  isAbout,
  moveData,
  type Chain,
  type StorageContext,
} from './chain.js';
import { driverNotInstalled, driverNotOnNodes, isNotInstalled } from './node-plugin.js';
import {
  affinityTerms,
  describeNodesAt,
  describePlace,
  describeTerms,
  describeWhere,
  failingKey,
  isNodeKey,
  placeKey,
  wantedUnder,
  whyRejected,
  zoneKeyOn,
  type TopologyTerms,
} from './topology.js';

const BOUND_VOLUME_CAUSES = defineCauses('storage', {
  /**
   * The claim is bound to a volume whose node affinity leaves no node for the pod: there is none in its zone, or the
   * pod's selector or another rule excludes those that are. Editing the class does not move a volume. **Fix:** Open
   * or add a node where the volume is, or move the data by a snapshot. `WaitForFirstConsumer` prevents a repeat.
   */
  VolumeNodeAffinityConflict: { volumeOutOfReach: true },
  /**
   * The same as `VolumeNodeAffinityConflict`, for a volume that is placed by its zone or region labels. **Fix:** Add
   * a node in that zone, or move the data.
   */
  VolumeZoneConflict: { volumeOutOfReach: true },
  /**
   * The volume is on one node's own disk, and no node has that name or label. **Fix:** Bring the node back under the
   * same name, or give the data up and restore it from elsewhere.
   */
  VolumeNodeGone: { volumeOutOfReach: true },
  /**
   * Each of the pod's volumes can be reached from some node, but no node reaches them all. **Fix:** Move the data of
   * one to where the other is.
   */
  VolumesInDifferentPlaces: {},
});

/** A bound volume that some nodes cannot reach. */
interface VolumeReach {
  chain: Chain;
  volume: PersistentVolume;
  rule: 'VolumeBinding' | 'VolumeZone';
  terms: TopologyTerms;
  /** Of those nodes, the ones that the pod was meant for, or else the ones that nothing else rules out. */
  missed: readonly NodeInfo[];
  /** All nodes that can. */
  reach: readonly NodeVerdict[];
}

function reachOf(chain: Chain, context: StorageContext): VolumeReach[] {
  const byAffinity = claimRejections(context.verdicts, 'volumeElsewhere', chain);
  const byLabel = claimRejections(context.verdicts, 'zoneMismatch', chain);
  const blocker = (byAffinity[0] ?? byLabel[0])?.blocker;
  const out = new Set(nodesOf([...byAffinity, ...byLabel]));
  if (!blocker) return [];
  const meant = nodesOf(context.meant).filter((node) => out.has(node));
  const isOnlyThis = ({ node, blockers }: NodeVerdict): boolean =>
    out.has(node) && blockers.every((it) => isAbout(it, chain));
  const missed = meant.length > 0 ? meant : nodesOf(context.verdicts.filter(isOnlyThis));
  const terms =
    blocker.reason === 'volumeElsewhere'
      ? affinityTerms(blocker.required)
      : [[{ key: blocker.key, operator: 'In', values: blocker.values }]];
  const reach = context.verdicts.filter(({ node }) => !out.has(node));
  return [{ chain, volume: blocker.volume, rule: blocker.rule, terms, missed, reach }];
}

const describeBinding = ({ chain, volume, rule, terms }: VolumeReach): string =>
  `Claim ${chain.name} is bound to ${volume.metadata.name}, which ${rule === 'VolumeZone' ? 'is labelled' : 'needs'} ${describeTerms(terms)}.`;

/** Whether a node that lacks a key would, by its other labels, have the value wanted. */
function wouldMatch(node: NodeInfo, key: string, wanted: readonly string[]): boolean {
  if (own(node.labels, key) !== undefined) return false;
  if (isNodeKey(key)) return wanted.includes(node.name);
  const zone = own(node.labels, zoneKeyOn(node, key));
  return zone === undefined || wanted.includes(zone);
}

/** A driver labels each node that it runs on with its own keys, so a node without it seems to be nowhere. */
function unlabelledByDriver(bound: VolumeReach, snapshot: Snapshot): Finding | undefined {
  const driver = driverOfVolume(bound.volume);
  const requirements = bound.terms.flat();
  const key = requirements.find(
    (it) => !/(^|\.)kubernetes\.io\//.test(it.key) && (isZoneKey(it.key) || isNodeKey(it.key)),
  )?.key;
  if (!driver || !key || !snapshot.knows('CSINode')) return undefined;
  const wanted = wantedUnder(requirements, key);
  const nodes = bound.missed.filter(
    (node) => wouldMatch(node, key, wanted) && !topologyKeysOn(node.name, driver, snapshot),
  );
  if (nodes.length === 0) return undefined;
  const names = nodes.map(({ name }) => name);
  const finding = isNotInstalled(driver, snapshot)
    ? driverNotInstalled(driver, `The node label ${key}`, snapshot)
    : driverNotOnNodes(driver, names, `the label ${key} is missing there`, snapshot);
  const caution = 'Adding the label by hand would only move the pod to a node that cannot mount the volume.';
  const evidence = () => [describeBinding(bound), ...(finding.evidence ?? []), caution];
  return finding.with({ rules: [bound.rule], evidence, holdsPod: false });
}

function onGoneNode(bound: VolumeReach, snapshot: Snapshot): Finding | undefined {
  const requirements = bound.terms.flat();
  const key = requirements.find((it) => isNodeKey(it.key))?.key;
  const hosts = key ? wantedUnder(requirements, key) : [];
  const exists = (host: string): boolean =>
    snapshot.node(host) !== undefined || snapshot.nodes.some(({ labels }) => own(labels, key ?? '') === host);
  if (bound.reach.length > 0 || hosts.length === 0 || hosts.some(exists)) return undefined;
  return BOUND_VOLUME_CAUSES.VolumeNodeGone({
    rules: [bound.rule],
    headline: `its volume is on node ${listOf(hosts)}, which is no longer in the cluster`,
    message: describeBinding(bound),
    evidence: ["The data is on that machine's own disk, and no edit brings it to another node."],
    culprit: culpritOf(bound.volume),
    advice: [
      { title: `bring ${listOf(hosts)} back under the same name, with its disk` },
      {
        title: 'give the data up, if its owner so decides',
        notes: [
          `The pod then needs a new, empty claim in place of ${bound.chain.name}, filled from a backup or from another replica.`,
          describeReclaim(bound.volume),
        ],
      },
    ],
  });
}

function nameSelector({ pod }: StorageContext): string {
  const labels = Object.entries(pod.spec.nodeSelector ?? {}).map(([key, value]) => describeLabel(key, value));
  const affinity = requiredNodeAffinity(pod);
  if (labels.length === 0) return 'Its node affinity';
  return `nodeSelector ${labels.join(',')}${affinity ? ' with its node affinity' : ''}`;
}

function conflictOf(
  { terms, missed, reach, rule }: VolumeReach,
  context: StorageContext,
): Pick<FindingDetails, 'headline' | 'evidence' | 'rules'> {
  const place = describePlace(terms);
  const subject = place ? `its volume is ${place}, where` : 'its volume can be used only where';
  const [first] = missed;
  const failing = first && failingKey(terms.flat(), first);
  const key = first && failing && (rule === 'VolumeZone' ? zoneKeyOn(first, failing) : failing);
  if (reach.length === 0) {
    const isByLabel = key && (isNodeKey(key) || missed.every(({ labels }) => own(labels, key) === undefined));
    return {
      headline: isByLabel
        ? `its volume needs the node label ${describeTerms(terms)}, which no node has`
        : `${subject} there is no node`,
      evidence: () => [describeNodesAt(missed, key ? [{ key, operator: 'In' }] : [])],
    };
  }
  if (!key || reach.some(isSelected))
    return { headline: `${subject} no node can take the pod`, evidence: () => [whyRejected(reach)] };
  const selected = nodesOf(context.verdicts.filter(isSelected));
  const where = isNodeKey(key) ? '' : `, which ${describeWhere(selected, key)}`;
  return {
    headline: `${subject} its ${context.pod.spec.nodeSelector ? 'nodeSelector' : 'node affinity'} allows no node`,
    evidence: () =>
      selected.length > 0
        ? [`${nameSelector(context)} allows only ${nameNodes(selected)}${where}.`]
        : [whyRejected(reach)],
    rules: [rule, 'NodeAffinity'],
  };
}

function immediateBinding({ storageClass }: Chain): Pick<FindingDetails, 'prevention'> {
  if (!storageClass || waitsForConsumer(storageClass) || !provisions(storageClass)) return {};
  return {
    prevention: `Class ${storageClass.metadata.name} has volumeBindingMode Immediate, which places a volume without regard to the pod. Use a class with WaitForFirstConsumer.`,
  };
}

function elsewhere(bound: VolumeReach, context: StorageContext): Finding {
  const { chain, volume, terms, rule } = bound;
  const place = describePlace(terms);
  const isOnNode = isNodeKey(placeKey(terms) ?? '');
  // Where only other pods keep it from a node of the volume, neither a new node nor a new volume is the answer.
  const isInReach = bound.reach.some(({ blockers }) =>
    blockers.every((blocker) => 'holder' in blocker || 'holders' in blocker),
  );
  const addNode = {
    kinds: ['askForNode'],
    title: `add a node for the pod ${place ?? `with ${describeTerms(terms)}`}`,
    lastResort: true,
  };
  return BOUND_VOLUME_CAUSES[rule === 'VolumeZone' ? 'VolumeZoneConflict' : 'VolumeNodeAffinityConflict']({
    rules: [rule],
    message: describeBinding(bound),
    culprit: culpritOf(bound.volume),
    advice: isInReach ? [] : [!isOnNode && addNode, moveData(chain.claim, volume)],
    ...conflictOf(bound, context),
    ...immediateBinding(chain),
  });
}

/** Set when each volume can be reached from some node, but all of them from none. */
function apart(volumes: readonly VolumeReach[]): Finding | undefined {
  const [first, ...others] = volumes.filter(({ reach }) => reach.length > 0);
  const reaches = others.map(({ reach }) => new Set(reach));
  const last = others.at(-1);
  if (!first || !last || first.reach.some((verdict) => reaches.every((reach) => reach.has(verdict)))) return undefined;
  const where = unique([first, ...others].flatMap(({ terms }) => describePlace(terms) ?? []));
  return BOUND_VOLUME_CAUSES.VolumesInDifferentPlaces({
    rules: unique([first, ...others].map(({ rule }) => rule)),
    headline: `no node can reach all its volumes${where.length > 1 ? `, which are ${listOf(where)}` : ''}`,
    message: describeBinding(first),
    evidence: others.map(describeBinding),
    culprit: culpritOf(last.volume),
    advice: [
      { ...moveData(last.chain.claim, last.volume), title: 'move the data of one volume to where the other is' },
    ],
    ...immediateBinding(first.chain),
    ...immediateBinding(last.chain),
  });
}

function hostnameAsNodeName(chain: Chain, context: StorageContext): Finding[] {
  const rejections = claimRejections(context.meant, 'hostnameNotNodeName', chain);
  return rejections.slice(0, 1).map(({ node, blocker: { volume, hostnames } }) =>
    BOUND_VOLUME_CAUSES.VolumeNodeAffinityConflict({
      rules: ['VolumeBinding'],
      headline: "this release of the scheduler takes its volume's hostname for a node name",
      message: `Claim ${chain.name} is bound to ${volume.metadata.name}, which is on host ${listOf([...hostnames], 3, 'or')}.`,
      evidence: [`That is the hostname label of ${node.name}, but not its name.`],
      culprit: culpritOf(volume),
      advice: [{ title: 'have an administrator upgrade the control plane: from 1.31.4 the label is enough' }],
    }),
  );
}

/** Bound volumes that keep the pod from the nodes that it was meant for. */
function detect(context: StorageContext): Finding[] {
  if (context.open.length > 0) return [];
  const chains = context.usable;
  const volumes = chains.flatMap((chain) => reachOf(chain, context));
  const split = apart(volumes);
  const each = volumes
    .filter(({ missed, reach }) => missed.length > 0 && (!split || reach.length === 0))
    .map(
      (it) => unlabelledByDriver(it, context.snapshot) ?? onGoneNode(it, context.snapshot) ?? elsewhere(it, context),
    );
  return [...(split ? [split] : []), ...each, ...chains.flatMap((chain) => hostnameAsNodeName(chain, context))];
}

export const boundVolumes: Detector<StorageContext> = { causes: BOUND_VOLUME_CAUSES, detect };
