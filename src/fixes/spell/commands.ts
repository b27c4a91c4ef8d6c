// Every command that changes anything is spelled here.
import { join } from 'shlex';
import { present, type Some } from '../../model/collections.js';
import type { Edit, EditOf, KubectlCall, NamedObject, NodeSet, Spelling } from '../../model/edit.js';
import { isWorkloadKind } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { setAt, type Patch } from '../../model/patch.js';
import { describeTaint } from '../../model/taints.js';
import { guarded, shortPatch } from './patches.js';

/** Several calls make a pipeline. */
export function spell(calls: readonly KubectlCall[], { connectionArgs }: Spelling): string {
  const words = ({ namespace, args }: KubectlCall): string[] => [
    'kubectl',
    ...connectionArgs,
    ...(namespace === undefined ? [] : ['-n', namespace]),
    ...args,
  ];
  return calls.map((call) => join(words(call))).join(' | ');
}

const SHORT_NAMES: Readonly<Record<string, string>> = { PersistentVolumeClaim: 'pvc', PersistentVolume: 'pv' };
const MOST_NAMED = 8;
const AS_JSON = ['-o', 'json'];

/** A file can hold a name that starts with a dash, which kubectl would take for a flag. */
const naming = (type: string, names: readonly string[]): string[] =>
  names.some((name) => name.startsWith('-')) ? names.map((name) => `${type}/${name}`) : [type, ...names];

const callOn = (verb: string, { kind, metadata }: NamedObject, ...rest: string[]): KubectlCall => ({
  namespace: metadata.namespace,
  args: [...verb.split(' '), ...naming(SHORT_NAMES[kind] ?? kind.toLowerCase(), [metadata.name]), ...rest],
});

function onPods(verb: string, pods: readonly Pod[], ...rest: string[]): KubectlCall {
  const names = pods.map(({ metadata }) => metadata.name);
  return { namespace: pods[0]?.metadata.namespace, args: [verb, ...naming('pod', names), ...rest] };
}

function onNodes(verb: string, { nodes, selector }: NodeSet, ...rest: string[]): KubectlCall {
  const which = selector && nodes.length > MOST_NAMED ? ['node', '-l', selector] : naming('node', nodes);
  const takesType = verb === 'label' || verb === 'taint';
  return { args: [verb, ...which.slice(Number(!takesType && which[0] === 'node')), ...rest] };
}

const assignment = ({ key, value }: { key: string; value?: string }): string =>
  value === undefined ? `${key}-` : `${key}=${value}`;

const patchArgs = (patch: Patch): string[] => ['--type=json', '-p', JSON.stringify(patch)];
const patchLocally = (patch: Patch): KubectlCall => ({
  args: ['patch', '--local', '-f', '-', ...patchArgs(patch), ...AS_JSON],
});
const fromInput = ({ metadata }: NamedObject, ...verb: string[]): KubectlCall => ({
  namespace: metadata.namespace,
  args: [...verb, '-f', '-'],
});

/** kubectl can mistake a controller's copy of the same name for the object that it deleted, and wait for ever. */
const NO_WAIT = '--wait=false';
const STILL_PENDING = ['--for=jsonpath={.status.phase}=Pending', '--timeout=0'];

/** Fails if one of the pods has started, or is gone. */
const stillPending = (pods: readonly Pod[] = []): KubectlCall[] =>
  pods.length > 0 ? [onPods('wait', pods.slice(0, MOST_NAMED), ...STILL_PENDING)] : [];

/** The copy stays in a shell variable, and nothing is deleted until the server has accepted it under another name. */
function remake({ object, patch, whilePending, optional, byController }: EditOf<'remake'>, spelling: Spelling) {
  if (byController) return [callOn('wait', object, ...STILL_PENDING), callOn('delete', object, NO_WAIT)];
  const unstarted: Patch = isWorkloadKind(object.kind) ? [] : [{ op: 'test', path: '/status/phase', value: 'Pending' }];
  const copy = [callOn('get', object, ...AS_JSON), patchLocally([...unstarted, ...guarded(object, patch)])];
  const renamed = patchLocally([{ op: 'move', from: '/metadata/name', path: '/metadata/generateName' }]);
  const withCopy = (...calls: KubectlCall[]): string => `printf %s "$copy" | ${spell(calls, spelling)}`;
  const keepingPods = object.kind === 'StatefulSet' ? ['--cascade=orphan'] : [];
  return [
    ...stillPending(whilePending),
    `copy=$(${spell(copy, spelling)})`,
    withCopy(renamed, fromInput(object, 'create', '--dry-run=server')),
    withCopy(fromInput(object, 'replace', '--force', ...keepingPods)) + (optional ? ' || true' : ''),
  ];
}

/** The tests come with the first patch, so that one which fails leaves the Job running. */
function patchSuspended({ object, patch, whilePending }: EditOf<'patchSuspended'>): KubectlCall[] {
  const suspend = (value: boolean) => ({ op: 'add', path: '/spec/suspend', value }) as const;
  const tests = guarded(object, patch.slice(0, 1)).filter(({ op }) => op === 'test');
  return [
    ...stillPending(whilePending),
    callOn('patch', object, ...patchArgs([...tests, suspend(true)])),
    callOn('wait', object, '--for=condition=Suspended', '--timeout=2m'),
    callOn('patch', object, ...patchArgs([...guarded(object, patch), suspend(false)])),
  ];
}

function deletion({ pods, mode }: EditOf<'delete'>): KubectlCall[] {
  if (mode !== 'pending') return [onPods('delete', pods, ...(mode ? ['--grace-period=0', '--force', NO_WAIT] : []))];
  // A StatefulSet's next pod has the same name, and may be running by the time this is pasted.
  const selecting = (name: string): string => `--field-selector=metadata.name=${name},status.phase=Pending`;
  return pods.map(({ metadata: { name, namespace } }) => ({
    namespace,
    args: ['delete', 'pod', selecting(name), NO_WAIT],
  }));
}

function patching({ object, patch, subresource }: EditOf<'patch'>): KubectlCall {
  const [verb, ...args] = shortPatch(object, patch) ?? [];
  if (verb) return callOn(verb, object, ...args);
  const target = subresource ? ['--subresource', subresource] : [];
  return callOn('patch', object, ...target, ...patchArgs(guarded(object, patch)));
}

function copying({ object, name }: EditOf<'copy'>, spelling: Spelling): string {
  const renamed = patchLocally([setAt(object, ['metadata'], { name })]);
  return spell([callOn('get', object, ...AS_JSON), renamed, fromInput(object, 'create')], spelling);
}

/** Calls, or pipelines that are spelled already. Each runs only if the one before succeeded. */
type Command<T extends Edit['type']> = (edit: EditOf<T>, spelling: Spelling) => Some<KubectlCall | string>;

const COMMANDS: { [T in Edit['type']]: Command<T> } = {
  apply: () => [],
  lose: () => [],
  addNodes: () => [],
  patch: patching,
  merge: ({ object, patch, byName }) =>
    callOn('patch', object, ...(byName ? [] : ['--type=merge']), '-p', JSON.stringify(patch)),
  annotate: (edit) => callOn('annotate', edit.object, assignment(edit)),
  patchSuspended,
  remake,
  copy: copying,
  create: ({ object, flags = [] }) => callOn('create', object, ...flags),
  remove: ({ object }) => callOn('delete', object),
  delete: deletion,
  restart: ({ object }) => callOn('rollout restart', object),
  scale: ({ object, replicas }) => callOn('scale', object, `--replicas=${replicas}`),
  rollBack: ({ object, revision }) => callOn('rollout undo', object, `--to-revision=${revision}`),
  label: (edit) => onNodes('label', edit, assignment(edit)),
  cordon: (edit) => onNodes('cordon', edit),
  uncordon: (edit) => onNodes('uncordon', edit),
  drain: (edit) => onNodes('drain', edit, ...edit.flags),
  taint: (edit) => onNodes('taint', edit, describeTaint(edit.taint)),
  untaint: (edit) => onNodes('taint', edit, `${describeTaint(edit.taint)}-`),
};

/** One line of POSIX shell for each edit that kubectl can make. */
export function commandsFor(edits: readonly Edit[], spelling: Spelling): string[] {
  const written = (step: KubectlCall | string): string => (typeof step === 'string' ? step : spell([step], spelling));
  const stepsOf = (edit: Edit) => present((COMMANDS[edit.type] as Command<Edit['type']>)(edit, spelling));
  return present(edits.map((edit) => stepsOf(edit).map(written).join(' && ')));
}
