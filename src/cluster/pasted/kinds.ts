import { groupBy, own } from '../../model/collections.js';
import { isWorkloadKind, KINDS } from '../../model/kinds.js';
import type { Kind } from '../../model/kube/index.js';
import { timestampOf } from '../../model/kube/values.js';
import { unprinted, type UnprintedField } from '../../model/unprinted.js';
import { ANNOTATION } from '../../model/well-known.js';
import type { RawObject } from '../files/walk.js';
import { BLANK, type EventRow } from './events.js';
import { ageIn, dateIn, rowsOf, splitAt, type Printed } from './outline.js';
import { conditionsIn, asRequirements, podOf, podSpecOf, selectorIn, sourceIn, taintIn, unprintedIn } from './pods.js';
import type { Described } from './split.js';

/** `unprinted` are fields that this kind has, and that the text does not show. */
type Body = { unprinted?: UnprintedField[] } & Record<string, unknown>;
type Events = readonly EventRow[];

const ACCESS_MODES = { RWO: 'ReadWriteOnce', ROX: 'ReadOnlyMany', RWX: 'ReadWriteMany', RWOP: 'ReadWriteOncePod' };

const wordsIn = (text = ''): string[] => text.match(/[^\s,[\]]+/g) ?? [];

/** `Term 0:  zone in [a, b]`, with further requirements under it. They are listed in `field`. */
const termsIn = (section: Printed, field: string): object[] =>
  section.children.map((term) => ({ [field]: term.lines.flatMap(asRequirements) }));

const storageIn = (object: Printed): object => ({
  ...object.fields({ storageClassName: 'StorageClass', volumeMode: 'VolumeMode' }),
  accessModes: wordsIn(object.get('Access Modes')).map((mode) => own(ACCESS_MODES, mode) ?? mode),
});

/** A claim or a volume that is being deleted says so in place of its phase. */
const phaseIn = (object: Printed, isBound: unknown, otherwise: string): string =>
  /^\w+$/.exec(object.get('Status') ?? '')?.[0] ?? (isBound ? 'Bound' : otherwise);

function claim(object: Printed): Body {
  const [volumeName, storage] = [object.get('Volume'), object.get('Capacity')];
  const spec = { ...storageIn(object), volumeName, resources: { requests: { storage } } };
  // Size and access modes are printed from the status, so only once it is bound. The selector never is.
  return { unprinted: ['request'], spec, status: { phase: phaseIn(object, volumeName, 'Pending') } };
}

function volume(object: Printed): Body {
  const [namespace, name] = splitAt(object.get('Claim') ?? '', '/');
  const phase = phaseIn(object, name, 'Available');
  const nodeSelectorTerms = termsIn(object.at('Node Affinity').at('Required Terms'), 'matchExpressions');
  const spec = {
    ...storageIn(object),
    ...sourceIn(object.at('Source')),
    capacity: { storage: object.get('Capacity') },
    persistentVolumeReclaimPolicy: object.get('Reclaim Policy'),
    // A released volume names a claim that is gone, even if another has its name now.
    claimRef: name && { namespace, name, uid: phase === 'Released' ? 'deleted' : undefined },
    nodeAffinity: nodeSelectorTerms[0] && { required: { nodeSelectorTerms } },
  };
  return { spec, status: { phase } };
}

const storageClass = (object: Printed): Body => ({
  provisioner: object.get('Provisioner'),
  reclaimPolicy: object.get('ReclaimPolicy'),
  volumeBindingMode: object.get('VolumeBindingMode'),
  allowedTopologies: termsIn(object.at('AllowedTopologies'), 'matchLabelExpressions'),
});

const NODE_INFO = {
  operatingSystem: 'Operating System',
  architecture: 'Architecture',
  kubeletVersion: 'Kubelet Version',
};

const node = (object: Printed): Body => ({
  unprinted: object.has('Non-terminated Pods') ? [] : ['pods'],
  spec: { unschedulable: object.get('Unschedulable'), taints: object.at('Taints').lines.map(taintIn) },
  status: {
    capacity: object.pairs('Capacity', ':'),
    allocatable: object.pairs('Allocatable', ':'),
    conditions: conditionsIn(object),
    nodeInfo: object.at('System Info').fields(NODE_INFO),
  },
});

/** The rows of a table that is not indented, and so stands among the object's own keys. */
function looseRows(object: Printed, header: RegExp): string[][] {
  const lines = object.children.filter(({ key }) => !key).map(({ text }) => text);
  return rowsOf(lines.slice(lines.findIndex((line) => header.test(line))));
}

const amountsIn = (rows: readonly string[][], name: number, amount: number): object =>
  Object.fromEntries(rows.flatMap((row) => (/^\d/.test(row[amount] ?? '') ? [[row[name] ?? '', row[amount]]] : [])));

function quota(object: Printed): Body {
  const rows = looseRows(object, /^Resource\s+Used/);
  const hard = amountsIn(rows, 0, 2);
  return { spec: { hard, scopes: wordsIn(object.get('Scopes')) }, status: { hard, used: amountsIn(rows, 0, 1) } };
}

const LIMIT_COLUMNS = ['min', 'max', 'defaultRequest', 'default', 'maxLimitRequestRatio'];

function limitRange(object: Printed): Body {
  const rows = looseRows(object, /^Type\s+Resource/).filter((row) => row.length > LIMIT_COLUMNS.length);
  const limits = [...groupBy(rows, ([type]) => type)].map(([type, ofType]) => ({
    type,
    ...Object.fromEntries(LIMIT_COLUMNS.map((field, i) => [field, amountsIn(ofType, 1, i + 2)])),
  }));
  return { spec: { limits } };
}

/** The number before a word, as in `1 desired`. */
const countIn = (object: Printed, key: string, word: string): string | undefined =>
  new RegExp(String.raw`\b(\d{1,9}) (?:${word})`).exec(object.get(key) ?? '')?.[1];

/** Every kind of workload prints these alike, if it has them. Readiness is not printed, so a pod that runs is taken to be ready. */
function workload(object: Printed, spec: object = {}, status: object = {}): Body {
  const [pod, selector] = [object.at('Pod Template'), object.get('Selector')];
  const metadata = { labels: pod.pairs('Labels', '='), annotations: unprinted(unprintedIn(pod)) };
  const [template, replicas] = [{ metadata, spec: podSpecOf(pod) }, countIn(object, 'Replicas', 'desired')];
  return {
    spec: { selector: selector && selectorIn(selector), template, replicas, ...spec },
    status: {
      observedGeneration: 1,
      conditions: conditionsIn(object),
      replicas: countIn(object, 'Replicas', 'current|total'),
      updatedReplicas: countIn(object, 'Replicas', 'updated|total'),
      readyReplicas: countIn(object, 'Replicas', 'available') ?? countIn(object, 'Pods Status', 'Running'),
      ...status,
    },
  };
}

function deployment(object: Printed): Body {
  const steps = object.get('RollingUpdateStrategy') ?? '';
  const [, maxUnavailable, maxSurge] = /^(\S+) max unavailable, (\S+) max surge/.exec(steps) ?? [];
  const strategy = { type: object.get('StrategyType'), rollingUpdate: maxSurge && { maxUnavailable, maxSurge } };
  const paused = object.at('Conditions').lines.some((line) => line.endsWith('DeploymentPaused'));
  return workload(object, { strategy, paused });
}

const statefulSet = (object: Printed) => workload(object, { updateStrategy: { type: object.get('Update Strategy') } });

const DAEMON_COUNTS = {
  desiredNumberScheduled: 'Desired Number of Nodes Scheduled',
  currentNumberScheduled: 'Current Number of Nodes Scheduled',
  updatedNumberScheduled: 'Number of Nodes Scheduled with Up-to-date Pods',
  numberReady: 'Number of Nodes Scheduled with Available Pods',
};

/** A Job's conditions are not printed, and its events stand in for them. */
function job(object: Printed, events: Events): Body {
  const has = (reasons: RegExp): boolean => events.some(({ reason }) => reasons.test(reason));
  const end = object.has('Completed At') ? 'Complete' : has(/^(BackoffLimit|Deadline)Exceeded$/) && 'Failed';
  const suspend = object.get('Suspend') ?? (has(/^Suspended$/) && !has(/^Resumed$/));
  const spec = { ...object.fields({ parallelism: 'Parallelism', completions: 'Completions' }), suspend };
  const pods = (word: string) => countIn(object, 'Pods Statuses', word);
  const counts = {
    active: pods('Active|Running'),
    ready: pods('Ready'),
    succeeded: pods('Succeeded'),
    failed: pods('Failed'),
  };
  return workload(object, spec, { ...counts, conditions: end ? [{ type: end, status: 'True' }] : [] });
}

function cronJob(object: Printed, events: Events): Body {
  const jobTemplate = { spec: job(object, events).spec };
  return { spec: { schedule: object.get('Schedule'), suspend: object.get('Suspend'), jobTemplate } };
}

interface KindLayout {
  kind: Kind;
  /** Keys that come early in this kind's description, and in none further down the list. */
  signs: readonly string[];
  read: (object: Printed, events: Events) => Body;
}

/** kubectl does not print the kind. */
const LAYOUTS: readonly KindLayout[] = [
  { kind: 'Node', signs: ['Allocatable'], read: node },
  { kind: 'StorageClass', signs: ['VolumeBindingMode'], read: storageClass },
  { kind: 'PersistentVolume', signs: ['Reclaim Policy'], read: volume },
  { kind: 'PersistentVolumeClaim', signs: ['Volume'], read: claim },
  { kind: 'Deployment', signs: ['StrategyType'], read: deployment },
  { kind: 'StatefulSet', signs: ['Update Strategy'], read: statefulSet },
  {
    kind: 'DaemonSet',
    signs: [DAEMON_COUNTS.desiredNumberScheduled],
    read: (set) => workload(set, {}, set.fields(DAEMON_COUNTS)),
  },
  { kind: 'CronJob', signs: ['Concurrency Policy'], read: cronJob },
  { kind: 'Job', signs: ['Pods Statuses'], read: job },
  { kind: 'ReplicaSet', signs: ['Pods Status'], read: (set) => workload(set) },
  { kind: 'Pod', signs: ['Node', 'Containers', 'Volumes', 'QoS Class', 'Node-Selectors'], read: podOf },
  { kind: 'ResourceQuota', signs: ['Resource Used Hard'], read: quota },
  { kind: 'LimitRange', signs: ['Type Resource Min'], read: limitRange },
];

function layoutOf({ children }: Printed): KindLayout | undefined {
  const keys = new Set(children.map(({ key, text }) => key || text.split(/\s+/, 3).join(' ')));
  // Only kinds without a layout of their own print this, and their fields may have any name.
  if (keys.has('API Version')) return undefined;
  return LAYOUTS.find(({ signs }) => signs.some((sign) => keys.has(sign)));
}

/** Events come last. In a text without them, the last section may have lost its end, and so counts as unknown. */
export function dropCutEnd(outline: Printed): void {
  if (outline.has('Events') || /^(ResourceQuota|LimitRange)$/.test(layoutOf(outline)?.kind ?? '')) return;
  outline.children.splice(outline.children.findLastIndex(({ key }) => key));
}

export const ownerNamed = (kind: string, name: string | undefined): object[] | undefined =>
  name ? [{ kind, name, controller: true }] : undefined;

/** For how long an object has been waiting to be deleted, in milliseconds. */
export const deletedFor = (outline: Printed): number | undefined =>
  outline.get('Status')?.startsWith('Terminating (lasts ')
    ? ageIn(outline.get('Status')?.split('lasts ')[1])
    : undefined;

/** Undefined for a kind that has no bearing, or of which too little is left to tell. */
export function objectOf({ outline, events }: Described, namespace: string, now: number): RawObject | undefined {
  const { kind, read } = layoutOf(outline) ?? {};
  if (!kind || !read) return undefined;
  const [{ unprinted: fields, ...body }, waited] = [read(outline, events), deletedFor(outline)];
  const isDefault = { [ANNOTATION.defaultClass]: String(outline.get('IsDefaultClass') === 'Yes') };
  const metadata = {
    name: outline.get('Name') ?? BLANK.pod,
    namespace: KINDS[kind].namespaced ? namespace : undefined,
    generation: isWorkloadKind(kind) ? 1 : undefined,
    creationTimestamp: dateIn(outline.get('CreationTimestamp') ?? outline.get('Start Time')),
    deletionTimestamp: waited === undefined ? undefined : timestampOf(now - waited),
    labels: outline.pairs('Labels', '='),
    annotations: { ...(kind === 'StorageClass' ? isDefault : outline.pairs('Annotations', ':')), ...unprinted(fields) },
    ownerReferences: ownerNamed(...splitAt(outline.get('Controlled By') ?? '', '/')),
    finalizers: wordsIn(outline.get('Finalizers')),
  };
  return { kind, metadata, ...body };
}
