// The ways in which two templates differ, each small enough to be put back by itself.
import { findNamed, own, unique, valueAt, type Path } from '../model/collections.js';
import type { Container, PodSpec } from '../model/kube/index.js';
import { isSame, removeAt, setAt, type Patch } from '../model/patch.js';
import { containersOf, writtenRequest } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import { milli } from '../model/quantity.js';
import { describeLabel, describeRequirement, labelRequirements } from '../model/selectors.js';

export interface FieldChange {
  /** Reads on from "Revision 8". */
  did: string;
  /** An instruction: "request 500m cpu again". */
  undoing: string;
  /** For the present spec. */
  restore: Patch;
  /** The patch would lose fields that were never read, so it is for the replay only. */
  isLossy?: boolean;
}

/** Several changes as one. */
export const together = (fields: readonly FieldChange[]): FieldChange => ({
  did: listOf(fields.map(({ did }) => did)),
  undoing: listOf(fields.map(({ undoing }) => undoing)),
  restore: fields.flatMap(({ restore }) => restore),
  isLossy: fields.some(({ isLossy }) => isLossy),
});

const WHOLE_FIELDS: readonly (readonly [Path, string])[] = [
  [['affinity', 'nodeAffinity'], 'node affinity'],
  [['affinity', 'podAffinity'], 'pod affinity'],
  [['affinity', 'podAntiAffinity'], 'anti-affinity'],
  [['topologySpreadConstraints'], 'topology spread'],
  [['resources'], "pod's resources"],
  ...['priorityClassName', 'runtimeClassName', 'schedulerName', 'schedulingGates', 'resourceClaims', 'hostNetwork'].map(
    (field) => [[field], field] as const,
  ),
];

const restoring = (now: PodSpec, path: Path, old: unknown): Patch => [
  old === undefined ? removeAt(path) : setAt(now, path, old),
];

function wholeField(was: PodSpec, now: PodSpec, path: Path, noun: string): FieldChange[] {
  const [old, present] = [valueAt(was, ...path), valueAt(now, ...path)];
  if (isSame(old, present)) return [];
  // Only a name or some labels are short enough to be shown.
  const shown = (spec: PodSpec, word = ''): string => {
    const labels = labelRequirements(spec.nodeSelector).map(describeRequirement).join(', ');
    const text = noun === 'nodeSelector' ? labels : valueAt(spec, ...path);
    return typeof text === 'string' ? `${word} ${text}` : '';
  };
  const restore = restoring(now, path, old);
  if (old === undefined)
    return [{ did: `added the ${noun}${shown(now)}`, undoing: `remove the ${noun} again`, restore }];
  const changed = `changed the ${noun}${shown(was, ' from')}${shown(now, ' to')}`;
  const did = present === undefined ? `removed the ${noun}${shown(was)}` : changed;
  return [{ did, undoing: `put back the ${noun}${shown(was)}`, restore }];
}

function tolerationChanges(was: PodSpec, now: PodSpec): FieldChange[] {
  const lost = (was.tolerations ?? []).filter((old) => !now.tolerations?.some((each) => isSame(each, old)));
  if (lost.length === 0) return [];
  const names = listOf(lost.map(({ key = 'every taint', value }) => (value ? describeLabel(key, value) : key)));
  const restore = [setAt(now, ['tolerations'], [...(now.tolerations ?? []), ...lost])];
  return [{ did: `removed the toleration for ${names}`, undoing: `tolerate ${names} again`, restore }];
}

function resourceChanges(old: Container, container: Container, path: Path, now: PodSpec): FieldChange[] {
  const where = containersOf(now).length > 1 ? ` of ${container.name}` : '';
  const names = [old, container].flatMap(({ resources: it }) => Object.keys({ ...it?.limits, ...it?.requests }));
  return unique(names).flatMap((resource) => {
    const [from, to] = [writtenRequest(old, resource), writtenRequest(container, resource)];
    if (from !== undefined && to !== undefined && milli(from) >= milli(to)) return [];
    const restore = (['requests', 'limits'] as const).flatMap((side) => {
      const [before, after] = [own(old.resources?.[side], resource), own(container.resources?.[side], resource)];
      // A limit that still covers the old request may have been raised for a reason.
      const stays =
        before === after ||
        (side === 'limits' && old.resources?.requests?.[resource] !== undefined && !resource.includes('/'));
      return stays ? [] : restoring(now, [...path, 'resources', side, resource], before);
    });
    const what = `${resource} request${where}`;
    if (from === undefined)
      return { did: `added a ${what} of ${to ?? ''}`, undoing: `remove the ${what} again`, restore };
    const did = to === undefined ? `removed the ${what}` : `raised the ${what} from ${from} to ${to}`;
    return restore.length > 0 ? { did, undoing: `request ${from} ${resource} again`, restore } : [];
  });
}

const containerChanges = (was: PodSpec, now: PodSpec, list: 'containers' | 'initContainers'): FieldChange[] =>
  (now[list] ?? []).flatMap((container, index, all) => {
    const { name } = container;
    const path = [list, index];
    const old = findNamed(was[list], name);
    if (!old) {
      const [restore, isLossy] = [[removeAt(path)], all.length === 1 && list === 'containers'];
      return { did: `added the container ${name}`, undoing: `remove container ${name} again`, restore, isLossy };
    }
    const [from, to] = [old, container].map(({ ports = [] }) => ports.filter(({ hostPort }) => hostPort));
    const ports = isSame(from, to) ? [] : wholeField(was, now, [...path, 'ports'], 'host ports');
    return [...resourceChanges(old, container, path, now), ...ports.map((change) => ({ ...change, isLossy: true }))];
  });

function volumeChanges(was: PodSpec, now: PodSpec): FieldChange[] {
  return (now.volumes ?? []).flatMap((volume, index): FieldChange[] => {
    const old = findNamed(was.volumes, volume.name);
    const [from, to] = [old?.persistentVolumeClaim?.claimName, volume.persistentVolumeClaim?.claimName];
    if (from !== undefined && to !== undefined && from !== to) {
      const restore = [setAt(now, ['volumes', index, 'persistentVolumeClaim', 'claimName'], from)];
      return [{ did: `changed the claim from ${from} to ${to}`, undoing: `mount claim ${from} again`, restore }];
    }
    const isNew = (to !== undefined || volume.ephemeral) && !isSame(old, volume);
    const did = `${old ? 'changed' : 'added'} the volume ${volume.name}`;
    return isNew ? [{ did, undoing: '', restore: restoring(now, ['volumes', index], old), isLossy: true }] : [];
  });
}

/** Only what the scheduler looks at, and only where it asks for more or for something else. */
export const fieldChanges = (was: PodSpec, now: PodSpec): FieldChange[] => [
  ...wholeField(was, now, ['nodeSelector'], 'nodeSelector'),
  ...tolerationChanges(was, now),
  ...WHOLE_FIELDS.flatMap(([path, noun]) => wholeField(was, now, path, noun)),
  // Last first, so that a removal moves no item that a later patch names.
  ...containerChanges(was, now, 'initContainers').toReversed(),
  ...containerChanges(was, now, 'containers').toReversed(),
  ...volumeChanges(was, now).toReversed(),
];

/** The images that `was` has other versions of. */
export const changedImages = (was: PodSpec, now: PodSpec): string[] =>
  containersOf(now).flatMap(({ name, image }) => {
    const old = findNamed(containersOf(was), name);
    return old && old.image !== image ? `the image ${image ?? ''}` : [];
  });
