// The few shapes of kubectl command that fixes are made of.
import type { KubectlCall } from '../../explain/finding.js';
import type { KubeObject } from '../../model/kinds.js';
import type { Patch } from '../../model/patch.js';

/** One command line: calls joined by pipes. */
export type Pipeline = readonly KubectlCall[];

const SHORT_NAMES: Readonly<Partial<Record<KubeObject['kind'], string>>> = {
  PersistentVolumeClaim: 'pvc',
  PersistentVolume: 'pv',
};

/** A file can hold a name that starts with a dash, which kubectl would take for a flag. */
export const naming = (type: string, names: readonly string[]): string[] =>
  names.some((name) => name.startsWith('-')) ? names.map((name) => `${type}/${name}`) : [type, ...names];

/** `kubectl VERB TYPE NAME... REST`, for objects of one kind and namespace. */
export function callOn(verb: string, objects: readonly [KubeObject, ...KubeObject[]], ...rest: string[]): KubectlCall {
  const [{ kind, metadata }] = objects;
  const names = objects.map((object) => object.metadata.name);
  return {
    namespace: metadata.namespace,
    args: [...verb.split(' '), ...naming(SHORT_NAMES[kind] ?? kind.toLowerCase(), names), ...rest],
  };
}

const patchArgs = (patch: Patch): string[] => ['--type=json', '-p', JSON.stringify(patch)];

export const patchCall = (objects: readonly [KubeObject, ...KubeObject[]], patch: Patch): Pipeline => [
  callOn('patch', objects, ...patchArgs(patch)),
];

/** Hands a changed copy of a live object to `create` or `replace --force`, without showing its spec. */
export const throughPatch = (object: KubeObject, patch: Patch, ...verb: string[]): Pipeline => [
  callOn('get', [object], '-o', 'json'),
  { args: ['patch', '--local', '-f', '-', ...patchArgs(patch), '-o', 'json'] },
  { namespace: object.metadata.namespace, args: [...verb, '-f', '-'] },
];

/** If the claim has been bound or the pod has started by the time this is pasted, it fails and deletes nothing. */
const STILL_PENDING: Patch = [{ op: 'test', path: '/status/phase', value: 'Pending' }];

export const remake = (object: KubeObject, patch: Patch): Pipeline =>
  throughPatch(object, [...(object.kind === 'Job' ? [] : STILL_PENDING), ...patch], 'replace', '--force');
