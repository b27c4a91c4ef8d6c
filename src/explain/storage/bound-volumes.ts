// Why a volume that is bound already keeps the pod from the nodes that it was meant for.
import { driverOfVolume, topologyKeysOn } from '../../knowledge/drivers.js';
import { own, unique, type Some } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { listOf } from '../../model/prose.js';
import type { RuleName } from '../../model/report.js';
import { describeRequirement, labelRequirements } from '../../model/selectors.js';
import type { NodeInfo, Snapshot } from '../../model/snapshot.js';
import { provisions, waitsForConsumer } from '../../model/storage.js';
import { isZoneKey } from '../../model/well-known.js';
import { namesHolders, type NodeVerdict } from '../../predicates/blockers.js';
import { requiredNodeAffinity } from '../../predicates/node-affinity.js';
import { claimRejections, isAbout, isSelected, nodesOf, type Case } from '../case.js';
import { culpritOf, defineCauses, type Finding } from '../finding.js';
import { nameNodes, valuesOf } from '../wording.js';
import { describeReclaim, retaining, type Chain, type StorageContext } from './chain.js';
import { driverNotInstalled, driverNotOnNodes } from './node-plugin.js';
import { describeNodesAt, describeWhere, isNodeKey, siteOfVolume, whyRejected, zoneKeyOn } from './topology.js';

const CAUSES = defineCauses('storage', {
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
type VolumeReach = NonNullable<ReturnType<typeof reachOf>>;

function reachOf(chain: Chain, { verdicts, meant }: StorageContext) {
  const reasons = ['volumeElsewhere', 'zoneMismatch'] as const;
  const rejections = reasons.flatMap((reason) => claimRejections(verdicts, reason, chain));
  const blocker = rejections[0]?.blocker;
  if (!blocker) return undefined;
  const out = new Set(nodesOf(rejections));
  const wanted = meant.filter(({ node }) => out.has(node));
  const isOnlyThis = ({ node, blockers }: NodeVerdict) => out.has(node) && blockers.every((it) => isAbout(it, chain));
  // Of the nodes out of reach, those that the pod was meant for, or else those that nothing else rules out.
  const missed = nodesOf(wanted.length > 0 ? wanted : verdicts.filter(isOnlyThis));
  const reach = verdicts.filter(({ node }) => !out.has(node));
  return { chain, volume: blocker.volume, rule: blocker.rule, site: siteOfVolume(blocker), missed, reach };
}

const describeBinding = ({ chain, volume, rule, site }: VolumeReach): string =>
  `Claim ${chain.name} is bound to ${volume.metadata.name}, which ${rule === 'VolumeZone' ? 'is labelled' : 'needs'} ${site.labels}.`;

/** Whether a node that lacks a key would, by its other labels, have the value wanted. */
function wouldMatch(node: NodeInfo, key: string, wanted: readonly string[]): boolean {
  const value = isNodeKey(key) ? node.name : own(node.labels, zoneKeyOn(node, key));
  return own(node.labels, key) === undefined && (value === undefined || wanted.includes(value));
}

const isDriversKey = (key: string): boolean =>
  !/(^|\.)kubernetes\.io\//.test(key) && (isZoneKey(key) || isNodeKey(key));

/** A driver labels each node that it runs on with its own keys, so a node without it seems to be nowhere. */
function unlabelledByDriver(bound: VolumeReach, snapshot: Snapshot): Finding | undefined {
  const { volume, site, missed, rule } = bound;
  const [driver, key] = [driverOfVolume(volume), site.keys.find(isDriversKey)];
  if (!driver || !key || !snapshot.knows('CSINode')) return undefined;
  const wanted = site.wantedUnder(key);
  const nodes = missed.filter((node) => wouldMatch(node, key, wanted) && !topologyKeysOn(node.name, driver, snapshot));
  if (nodes.length === 0) return undefined;
  const names = nodes.map(({ name }) => name);
  const finding =
    driverNotInstalled(driver, `The node label ${key}`, snapshot) ??
    driverNotOnNodes(driver, names, `the label ${key} is missing there`, snapshot);
  const caution = 'Adding the label by hand would only move the pod to a node that cannot mount the volume.';
  const evidence = () => [describeBinding(bound), ...(finding.evidence ?? []), caution];
  return finding.with({ rules: [rule], evidence, holdsPod: false });
}

function onGoneNode(bound: VolumeReach, snapshot: Snapshot): Finding | undefined {
  const { chain, volume, site, rule, reach } = bound;
  const key = site.nodeKey ?? '';
  const hosts = site.wantedUnder(key);
  const isHost = ({ name, labels }: NodeInfo) => hosts.some((host) => host === name || host === own(labels, key));
  if (reach.length > 0 || hosts.length === 0 || snapshot.nodes.some(isHost)) return undefined;
  const refill = `The pod then needs a new, empty claim in place of ${chain.name}, filled from a backup or from another replica.`;
  return CAUSES.VolumeNodeGone({
    rules: [rule],
    headline: `its volume is on node ${listOf(hosts)}, which is no longer in the cluster`,
    message: describeBinding(bound),
    evidence: "The data is on that machine's own disk, and no edit brings it to another node.",
    culprit: culpritOf(volume),
    advice: [
      { title: `bring ${listOf(hosts)} back under the same name, with its disk` },
      { title: 'give the data up, if its owner so decides', notes: [refill, describeReclaim(volume)] },
    ],
  });
}

function conflictOf({ site, missed, reach, rule }: VolumeReach, { pod, verdicts }: Case) {
  const subject = site.place ? `its volume is ${site.place}, where` : 'its volume can be used only where';
  const key = site.failingKey(missed[0]);
  if (reach.length === 0) {
    const isByLabel = key && (isNodeKey(key) || valuesOf(missed, key).length === 0);
    const unlabelled = `its volume needs the node label ${site.labels}, which no node has`;
    const headline = isByLabel ? unlabelled : `${subject} there is no node`;
    return { headline, evidence: () => describeNodesAt(missed, key) };
  }
  if (!key || reach.some(isSelected)) return { headline: `${subject} no node can take the pod` };
  const selected = nodesOf(verdicts.filter(isSelected));
  const labels = labelRequirements(pod.spec.nodeSelector).map(describeRequirement).join(',');
  const affinity = requiredNodeAffinity(pod) ? ' with its node affinity' : '';
  const selector = labels ? `nodeSelector ${labels}${affinity}` : 'Its node affinity';
  const where = (): string => (isNodeKey(key) ? '' : `, which ${describeWhere(selected, key)}`);
  return {
    headline: `its volume is ${site.place ?? `limited to ${site.labels}`}, but its ${labels ? 'nodeSelector' : 'node affinity'} matches no node there`,
    ...(selected.length > 0 && { evidence: () => `${selector} allows only ${nameNodes(selected)}${where()}.` }),
    rules: [rule, 'NodeAffinity'] satisfies RuleName[],
  };
}

function immediateBinding({ chain: { storageClass, className } }: VolumeReach): string | undefined {
  if (!storageClass || waitsForConsumer(storageClass) || !provisions(storageClass)) return undefined;
  return `Class ${className} has volumeBindingMode Immediate, which places a volume without regard to the pod. Use a class with WaitForFirstConsumer.`;
}

/** No command can move a volume, so this is told in words. The one command only makes a mistake harmless. */
function moveData({ chain: { name }, volume }: VolumeReach, title: string): Proposal {
  const edits = retaining(volume);
  const copy = volume.spec.csi
    ? `Take a VolumeSnapshot of claim ${name}`
    : `Back up claim ${name}, by a disk snapshot or a copy,`;
  const risk = describeReclaim(volume) + (edits.length > 0 ? ' The command keeps the data; run it first.' : '');
  const notes = [`${copy} and restore it into a new claim of a WaitForFirstConsumer class.`, risk];
  return { title, notes, edits, lastResort: true };
}

function elsewhere(bound: VolumeReach, context: StorageContext): Finding {
  const { volume, site, rule, reach } = bound;
  // Where only other pods keep it from a node of the volume, neither a new node nor a new volume is the answer.
  const isInReach = reach.some(({ blockers }) => blockers.every(namesHolders));
  const title = `add a node for the pod ${site.place ?? `with ${site.labels}`}`;
  const addNode = !site.nodeKey && { kinds: ['askForNode'], title, lastResort: true };
  return CAUSES[rule === 'VolumeZone' ? 'VolumeZoneConflict' : 'VolumeNodeAffinityConflict']({
    rules: [rule],
    message: describeBinding(bound),
    evidence: () => whyRejected(reach),
    culprit: culpritOf(volume),
    prevention: immediateBinding(bound),
    advice: isInReach ? [] : [addNode, moveData(bound, 'move the data to a new volume')],
    ...conflictOf(bound, context),
  });
}

/** Set when each volume can be reached from some node, but all of them from none. */
function apart(volumes: readonly VolumeReach[]): Finding | undefined {
  const [first, ...others] = volumes.filter(({ reach }) => reach.length > 0);
  const reaches = others.map(({ reach }) => new Set(reach));
  const last = others.at(-1);
  if (!first || !last || first.reach.some((verdict) => reaches.every((reach) => reach.has(verdict)))) return undefined;
  const where = unique([first, ...others].flatMap(({ site }) => site.place ?? []));
  return CAUSES.VolumesInDifferentPlaces({
    rules: unique([first, ...others].map(({ rule }) => rule)),
    headline: `no node can reach all its volumes${where.length > 1 ? `, which are ${listOf(where)}` : ''}`,
    message: describeBinding(first),
    evidence: others.map(describeBinding),
    culprit: culpritOf(last.volume),
    prevention: immediateBinding(last) ?? immediateBinding(first),
    advice: moveData(last, 'move the data of one volume to where the other is'),
  });
}

function hostnameAsNodeName(chain: Chain, { meant }: StorageContext): Finding | undefined {
  const [{ node, blocker } = {}] = claimRejections(meant, 'hostnameNotNodeName', chain);
  if (!node || !blocker) return undefined;
  return CAUSES.VolumeNodeAffinityConflict({
    rules: ['VolumeBinding'],
    headline: "this release of the scheduler takes its volume's hostname for a node name",
    message: `Claim ${chain.name} is bound to ${blocker.volume.metadata.name}, which is on host ${listOf([...blocker.hostnames], 3, 'or')}.`,
    evidence: `That is the hostname label of ${node.name}, but not its name.`,
    culprit: culpritOf(blocker.volume),
    advice: { title: 'have an administrator upgrade the control plane: from 1.31.4 the label is enough' },
  });
}

/** Bound volumes that keep the pod from the nodes that it was meant for. */
export function boundVolumes(context: StorageContext): Some<Finding> {
  const { open, usable, snapshot } = context;
  if (open.length > 0) return [];
  const volumes = usable.flatMap((chain) => reachOf(chain, context) ?? []);
  const split = apart(volumes);
  const each = volumes
    .filter(({ missed, reach }) => missed.length > 0 && (!split || reach.length === 0))
    .map((it) => unlabelledByDriver(it, snapshot) ?? onGoneNode(it, snapshot) ?? elsewhere(it, context));
  return [split, ...each, ...usable.map((chain) => hostnameAsNodeName(chain, context))];
}
