// What each kind's description means, as a plain object.
import { ANNOTATION } from '../../model/annotations.js';
import { groupBy, own } from '../../model/collections.js';
import { isKind, isWorkloadKind } from '../../model/kinds.js';
import type { Kind, Labels } from '../../model/kube/index.js';
import { timestampOf } from '../../model/kube/values.js';
import { unprinted, type UnprintedField } from '../../model/unprinted.js';
import type { RawObject } from '../files/walk.js';
import type { Mention } from './events.js';
import { ageIn, at, countOf, dateIn, linesOf, pairsOf, printed, rowsOf, splitAt, type Printed } from './outline.js';
import {
  conditionsIn,
  fieldsOf,
  parseRequirements,
  podOf,
  podSpecOf,
  selectorIn,
  sourceIn,
  taintIn,
  unprintedIn,
} from './pods.js';
import type { Described } from './split.js';

interface Body {
  /** Fields that this kind has, and that the text does not show. */
  unprinted?: UnprintedField[];
  [field: string]: unknown;
}

interface KindMapping {
  /** Keys that come early in this kind's description, and in none further down the list. */
  signs: readonly string[];
  read: (object: Printed, described: Described) => Body;
}

const ACCESS_MODES: Labels = {
  RWO: 'ReadWriteOnce',
  ROX: 'ReadOnlyMany',
  RWX: 'ReadWriteMany',
  RWOP: 'ReadWriteOncePod',
};

const wordsIn = (text = ''): string[] => text.match(/[^\s,[\]]+/g) ?? [];

/** `Term 0:  zone in [a, b]`, with further requirements under it. */
const termsIn = (section: Printed | undefined): object[][] =>
  section?.children.map((term) => linesOf(term).flatMap((line) => parseRequirements(line))) ?? [];

const storageIn = (object: Printed): object => ({
  ...fieldsOf(object, { storageClassName: 'StorageClass', volumeMode: 'VolumeMode' }),
  accessModes: wordsIn(printed(object, 'Access Modes')).map((mode) => own(ACCESS_MODES, mode) ?? mode),
});

/** A claim or a volume that is being deleted says so in place of its phase. */
const phaseIn = (object: Printed, isBound: unknown, otherwise: string): string =>
  /^\w+$/.exec(printed(object, 'Status') ?? '')?.[0] ?? (isBound ? 'Bound' : otherwise);

function claim(object: Printed): Body {
  const [volumeName, storage] = [printed(object, 'Volume'), printed(object, 'Capacity')];
  return {
    // Size and access modes are printed from the status, so only once it is bound. The selector never is.
    unprinted: ['request'],
    spec: { ...storageIn(object), volumeName, resources: { requests: { storage } } },
    status: { phase: phaseIn(object, volumeName, 'Pending') },
  };
}

function volume(object: Printed): Body {
  const [namespace, name] = splitAt(printed(object, 'Claim') ?? '', '/');
  const phase = phaseIn(object, name, 'Available');
  const terms = termsIn(at(object, 'Node Affinity', 'Required Terms'));
  return {
    spec: {
      ...storageIn(object),
      ...sourceIn(at(object, 'Source')),
      capacity: { storage: printed(object, 'Capacity') },
      persistentVolumeReclaimPolicy: printed(object, 'Reclaim Policy'),
      // A released volume names a claim that is gone, even if another has its name now.
      claimRef: name && { namespace, name, uid: phase === 'Released' ? 'deleted' : undefined },
      nodeAffinity: terms[0] && {
        required: { nodeSelectorTerms: terms.map((matchExpressions) => ({ matchExpressions })) },
      },
    },
    status: { phase },
  };
}

const storageClass = (object: Printed): Body => ({
  ...fieldsOf(object, {
    provisioner: 'Provisioner',
    reclaimPolicy: 'ReclaimPolicy',
    volumeBindingMode: 'VolumeBindingMode',
  }),
  allowedTopologies: termsIn(at(object, 'AllowedTopologies')).map((matchLabelExpressions) => ({
    matchLabelExpressions,
  })),
});

const node = (object: Printed): Body => ({
  unprinted: at(object, 'Non-terminated Pods') ? [] : ['pods'],
  spec: { unschedulable: printed(object, 'Unschedulable'), taints: linesOf(at(object, 'Taints')).map(taintIn) },
  status: {
    capacity: pairsOf(at(object, 'Capacity'), ':'),
    allocatable: pairsOf(at(object, 'Allocatable'), ':'),
    conditions: conditionsIn(object),
    nodeInfo: fieldsOf(at(object, 'System Info'), {
      operatingSystem: 'Operating System',
      architecture: 'Architecture',
      kubeletVersion: 'Kubelet Version',
    }),
  },
});

/** The rows of a table that is not indented, and so stands among the object's own keys. */
const looseRows = (object: Printed, header: RegExp): string[][] => {
  const lines = object.children.filter(({ key }) => !key).map(({ text }) => text);
  return rowsOf(
    lines.slice(
      Math.max(
        0,
        lines.findIndex((line) => header.test(line)),
      ),
    ),
  );
};

const amountsIn = (rows: readonly string[][], name: number, amount: number): object =>
  Object.fromEntries(rows.flatMap((row) => (/^\d/.test(row[amount] ?? '') ? [[row[name] ?? '', row[amount]]] : [])));

function quota(object: Printed): Body {
  const rows = looseRows(object, /^Resource\s+Used/);
  const hard = amountsIn(rows, 0, 2);
  return { spec: { hard, scopes: wordsIn(printed(object, 'Scopes')) }, status: { hard, used: amountsIn(rows, 0, 1) } };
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

function workload(object: Printed, spec: object, status: object): Body {
  const template = at(object, 'Pod Template');
  const metadata = { labels: pairsOf(at(template, 'Labels'), '='), annotations: unprinted(unprintedIn(template)) };
  return {
    spec: {
      selector: selectorIn(printed(object, 'Selector')),
      template: { metadata, spec: podSpecOf(template) },
      ...spec,
    },
    status: { observedGeneration: 1, conditions: conditionsIn(object), ...status },
  };
}

/** The numbers in one line, by the word after each. */
const countsIn = (object: Printed, key: string, words: Labels): object =>
  Object.fromEntries(Object.entries(words).map(([field, word]) => [field, countOf(printed(object, key), word)]));

/** Readiness is not printed, so a pod that runs is taken to be ready. */
const replicated = (object: Printed, spec: object = {}, status: object = {}): Body =>
  workload(
    object,
    { ...countsIn(object, 'Replicas', { replicas: 'desired' }), ...spec },
    {
      ...countsIn(object, 'Replicas', { replicas: '(?:current|total)', updatedReplicas: '(?:updated|total)' }),
      ...countsIn(object, 'Pods Status', { readyReplicas: 'Running' }),
      ...status,
    },
  );

function deployment(object: Printed): Body {
  const [, maxUnavailable, maxSurge] =
    /^(\S+) max unavailable, (\S+) max surge/.exec(printed(object, 'RollingUpdateStrategy') ?? '') ?? [];
  const strategy = { type: printed(object, 'StrategyType'), rollingUpdate: maxSurge && { maxUnavailable, maxSurge } };
  const paused = linesOf(at(object, 'Conditions')).some((line) => line.endsWith('DeploymentPaused'));
  return replicated(object, { strategy, paused }, countsIn(object, 'Replicas', { readyReplicas: 'available' }));
}

const statefulSet = (object: Printed): Body =>
  replicated(object, { updateStrategy: { type: printed(object, 'Update Strategy') } });

const daemonSet = (object: Printed): Body =>
  workload(
    object,
    {},
    fieldsOf(object, {
      desiredNumberScheduled: 'Desired Number of Nodes Scheduled',
      currentNumberScheduled: 'Current Number of Nodes Scheduled',
      updatedNumberScheduled: 'Number of Nodes Scheduled with Up-to-date Pods',
      numberReady: 'Number of Nodes Scheduled with Available Pods',
    }),
  );

/** A Job's conditions are not printed, and its events stand in for them. */
function job(object: Printed, { events }: Described): Body {
  const has = (reasons: RegExp): boolean => events.some(({ reason }) => reasons.test(reason));
  const end = at(object, 'Completed At') ? 'Complete' : has(/^(BackoffLimit|Deadline)Exceeded$/) && 'Failed';
  const suspend = printed(object, 'Suspend') ?? (has(/^Suspended$/) && !has(/^Resumed$/));
  return workload(
    object,
    { ...fieldsOf(object, { parallelism: 'Parallelism', completions: 'Completions' }), suspend },
    {
      ...countsIn(object, 'Pods Statuses', {
        active: '(?:Active|Running)',
        ready: 'Ready',
        succeeded: 'Succeeded',
        failed: 'Failed',
      }),
      conditions: end ? [{ type: end, status: 'True' }] : [],
    },
  );
}

const cronJob = (object: Printed, described: Described): Body => ({
  spec: {
    ...fieldsOf(object, { schedule: 'Schedule', suspend: 'Suspend' }),
    jobTemplate: { spec: job(object, described).spec },
  },
});

/** kubectl does not print the kind. */
const MAPPINGS: Partial<Record<Kind, KindMapping>> = {
  Node: { signs: ['Allocatable'], read: node },
  StorageClass: { signs: ['VolumeBindingMode'], read: storageClass },
  PersistentVolume: { signs: ['Reclaim Policy'], read: volume },
  PersistentVolumeClaim: { signs: ['Volume'], read: claim },
  Deployment: { signs: ['StrategyType'], read: deployment },
  StatefulSet: { signs: ['Update Strategy'], read: statefulSet },
  DaemonSet: { signs: ['Desired Number of Nodes Scheduled'], read: daemonSet },
  CronJob: { signs: ['Concurrency Policy'], read: cronJob },
  Job: { signs: ['Pods Statuses'], read: job },
  ReplicaSet: { signs: ['Pods Status'], read: (object) => replicated(object) },
  Pod: {
    signs: ['Node', 'Containers', 'Volumes', 'QoS Class', 'Node-Selectors'],
    read: (object, described) => ({ unprinted: unprintedIn(object), ...podOf(described) }),
  },
  ResourceQuota: { signs: ['Resource Used Hard'], read: quota },
  LimitRange: { signs: ['Type Resource Min'], read: limitRange },
};

/** Undefined for a kind that has no bearing, or of which too little is left to tell. */
export function kindOf({ outline }: Described): Kind | undefined {
  const keys = new Set(outline.children.map(({ key, text }) => key || text.split(/\s+/, 3).join(' ')));
  return Object.keys(MAPPINGS)
    .filter(isKind)
    .find((kind) => MAPPINGS[kind]?.signs.some((sign) => keys.has(sign)));
}

/** Events come last. In a text without them, the last section may have lost its end, and so counts as unknown. */
export function withoutCutEnd(described: Described): Described {
  const { outline } = described;
  const last = outline.children.findLastIndex(({ key }) => key);
  if (at(outline, 'Events') || /^(ResourceQuota|LimitRange)$/.test(kindOf(described) ?? '')) return described;
  return { ...described, outline: { ...outline, children: outline.children.slice(0, last) } };
}

export const ownerNamed = (kind: string, name: string | undefined): object[] | undefined =>
  name ? [{ kind, name, controller: true }] : undefined;

export function objectOf(described: Described, { kind, name, namespace }: Mention, now: number): RawObject {
  const { outline } = described;
  const { unprinted: fields, ...body } = (isKind(kind) && MAPPINGS[kind]?.read(outline, described)) || {};
  const deletedFor = /^Terminating \(lasts (.*)\)/.exec(printed(outline, 'Status') ?? '')?.[1];
  const annotations =
    kind === 'StorageClass'
      ? { [ANNOTATION.defaultClass]: String(printed(outline, 'IsDefaultClass') === 'Yes') }
      : pairsOf(at(outline, 'Annotations'), ':');
  const metadata = {
    name,
    namespace,
    generation: isWorkloadKind(kind) ? 1 : undefined,
    creationTimestamp: dateIn(printed(outline, 'CreationTimestamp') ?? printed(outline, 'Start Time')),
    deletionTimestamp: deletedFor && timestampOf(now - ageIn(deletedFor)),
    labels: pairsOf(at(outline, 'Labels'), '='),
    annotations: { ...annotations, ...unprinted(fields) },
    ownerReferences: ownerNamed(...splitAt(printed(outline, 'Controlled By') ?? '', '/')),
    finalizers: wordsIn(printed(outline, 'Finalizers')),
  };
  return { kind, metadata, ...body };
}
