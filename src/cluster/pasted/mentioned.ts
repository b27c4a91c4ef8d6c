// Objects that a text only mentions: in a row of a table, in an event, or in another object's description.
import { ANNOTATION } from '../../model/annotations.js';
import type { Deployment } from '../../model/kube/index.js';
import { timestampOf } from '../../model/kube/values.js';
import { unprinted, type UnprintedField } from '../../model/unprinted.js';
import type { RawObject } from '../files/walk.js';
import { BLANK, saidIn, type EventRow, type Mention } from './events.js';
import { ownerNamed } from './kinds.js';
import { ageIn, at, cellsOf, linesOf, printed, rowsOf } from './outline.js';
import { ASSIGNED_TO, podSpecOf, unprintedIn, waitingFor } from './pods.js';
import type { Described, ListedRow } from './split.js';

const sketch = ({ kind, ...named }: Mention, fields: UnprintedField[], body: object, metadata?: object): RawObject => ({
  kind,
  metadata: { ...named, annotations: unprinted(fields), ...metadata },
  ...body,
});

/** The pods in a node's table. The table has only CPU and memory, so the first is given the node's total of the rest. */
export function podsOnNode({ outline }: Described): RawObject[] {
  const amount = (cell = ''): string | undefined => /^(\S+) \(/.exec(cell)?.[1] ?? /^\d\S*$/.exec(cell)?.[0];
  const totals = linesOf(at(outline, 'Allocated resources'))
    .map(cellsOf)
    .map(([resource = '', requests]) => [resource, amount(requests)] as const)
    .filter(([resource, total]) => total && total !== '0' && !/^(cpu|memory|attachable-volumes-.*)$/.test(resource));
  const rows = rowsOf(linesOf(at(outline, 'Non-terminated Pods')).slice(1));
  return rows.map(([namespace, name = '', cpu, , memory], i) => {
    const requests = { cpu: amount(cpu), memory: amount(memory), ...(i === 0 && Object.fromEntries(totals)) };
    const spec = {
      nodeName: printed(outline, 'Name'),
      containers: [{ name: BLANK.container, resources: { requests } }],
    };
    return sketch({ kind: 'Pod', name, namespace }, [...unprintedIn(), 'status'], {
      spec,
      status: { phase: 'Running' },
    });
  });
}

/** A Deployment names its newest ReplicaSet, which ties it to its pods. */
export function newReplicaSetOf({ outline }: Described, { metadata, spec }: Deployment): RawObject[] {
  const [, name, made, replicas] = /^(\S+) \((\d+)\/(\d+) /.exec(printed(outline, 'NewReplicaSet') ?? '') ?? [];
  if (!name) return [];
  const labels = { ...spec.template.metadata?.labels, 'pod-template-hash': name.slice(metadata.name.length + 1) };
  const template = { ...spec.template, metadata: { ...spec.template.metadata, labels } };
  return [
    {
      kind: 'ReplicaSet',
      metadata: {
        ...metadata,
        name,
        labels,
        creationTimestamp: undefined,
        ownerReferences: ownerNamed('Deployment', metadata.name),
      },
      spec: { selector: spec.selector, template, replicas },
      status: { observedGeneration: 1, replicas: made },
    },
  ];
}

/** What `kubectl get pods` shows in place of Pending, once the pod has a node. */
const STARTING = /^(Init:|ContainerCreating|PodInitializing|(Err|Invalid)?Image|CreateContainer)/;

/** The same, from the kubelet's events. */
function statusAfter(events: readonly EventRow[]): string {
  const byKubelet = events.filter(({ from, reason }) => from === 'kubelet' || KUBELETS_FAILURE.test(reason));
  if (byKubelet.length === 0 && !saidIn(events, ASSIGNED_TO)) return 'Pending';
  if (byKubelet.some(({ reason }) => /^(Started|Killing|Unhealthy)$/.test(reason))) return 'Running';
  if (saidIn(byKubelet, IMAGE)) return 'ImagePullBackOff';
  return saidIn(byKubelet, /^(Error): /) ? 'CreateContainerConfigError' : 'ContainerCreating';
}

const KUBELETS_FAILURE = /^(Failed(Mount|AttachVolume|CreatePodSandBox)?|BackOff|Started|Killing)$/;
const IMAGE = /^(?:Failed to pull|Back-off pulling) image "([^"]+)"/;

/** `row` is from `kubectl get pods`. `claims` are those that the pod is taken to mount. */
export function mentionedPod(
  about: Mention,
  events: readonly EventRow[],
  claims: readonly string[],
  now: number,
  row?: ListedRow,
): RawObject {
  const status = row?.STATUS ?? statusAfter(events);
  const isStarting = STARTING.test(status);
  const phase =
    isStarting || /^(Pending|SchedulingGated)$/.test(status)
      ? 'Pending'
      : /^(Completed|Error|Evicted)$/.test(status)
        ? 'Failed'
        : 'Running';
  const node = (row?.NODE?.startsWith('<') ? undefined : row?.NODE) ?? saidIn(events, ASSIGNED_TO);
  const name = BLANK.container;
  const body = {
    spec: {
      nodeName: node ?? (phase === 'Pending' && !isStarting ? undefined : BLANK.node),
      containers: [{ name, image: saidIn(events, IMAGE) }],
      volumes: claims.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } })),
    },
    status: {
      phase: status === 'Completed' ? 'Succeeded' : phase,
      containerStatuses: isStarting ? [{ name, state: waitingFor(status.replace('Init:', ''), events) }] : [],
    },
  };
  const age = events.reduce((oldest, { firstAge }) => Math.max(oldest, firstAge), ageIn(row?.AGE));
  return sketch(about, unprintedIn(), body, { creationTimestamp: row?.AGE && timestampOf(now - age) });
}

/** `row` is from `kubectl get pvc`. */
export function mentionedClaim(about: Mention, events: readonly EventRow[], row?: ListedRow): RawObject {
  const provisioner = events.findLast(({ reason }) => /^Provisioning/.test(reason))?.from?.split('_')[0];
  const isBound = row ? row.STATUS === 'Bound' : events.some(({ reason }) => reason === 'ProvisioningSucceeded');
  const annotations = {
    ...unprinted(['request']),
    [ANNOTATION.storageProvisioner]: provisioner ?? saidIn(events, /external provisioner ['"]([^'"]+)/),
    [ANNOTATION.bindCompleted]: isBound ? 'yes' : undefined,
  };
  const className = row
    ? row.STORAGECLASS
    : (saidIn(events, /storageclass(?:\.storage\.k8s\.io)? "([^"]+)"/i) ??
      (saidIn(events, /(no storage class is set)/) ? undefined : BLANK.class));
  const spec = {
    storageClassName: className,
    volumeName: row?.VOLUME ?? saidIn(events, /^Successfully provisioned volume (\S+)/),
  };
  const known = Object.fromEntries(Object.entries(annotations).filter(([, value]) => value));
  return sketch(
    about,
    [],
    { spec, status: { phase: row?.STATUS ?? (isBound ? 'Bound' : 'Pending') } },
    { annotations: known },
  );
}

/** A controller whose last word is that it could not create a pod. It wants one more at least. */
export function refusedWorkload(about: Mention): RawObject {
  const template = { metadata: { annotations: unprinted(unprintedIn()) }, spec: podSpecOf(undefined) };
  const status = { observedGeneration: 1, replicas: 0, desiredNumberScheduled: 1, currentNumberScheduled: 0 };
  return sketch(about, ['status'], { spec: { template }, status }, { generation: 1 });
}
