import { sortBy } from '../../model/collections.js';
import { lastSeen } from '../../model/event-times.js';
import type { KubeObject } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { valueAt } from '../../model/kube/values.js';

const VERSION = /^v?(\d+)\.(\d+)\.(\d+)/;
const API_SERVER_IMAGE = /(?:^|\/)kube-apiserver(?:-\w+)?:(v\d+\.\d+\.\d+[^@]*)/;
/** A `deletionTimestamp` is not among them: it is a deadline, and may lie ahead. */
const CONDITION_TIMES = ['lastTransitionTime', 'lastHeartbeatTime', 'lastUpdateTime', 'lastProbeTime'];

/** Where a version was found, the most reliable first. A kubelet is never newer than its server. */
const ORIGINS = ['server', 'image', 'kubelet'] as const;

function timesIn(object: KubeObject, raw: unknown): unknown[] {
  const conditions = valueAt(raw, 'status', 'conditions');
  const times: unknown[] = [object.metadata.creationTimestamp];
  for (const condition of Array.isArray(conditions) ? conditions : [])
    for (const field of CONDITION_TIMES) times.push(valueAt(condition, field));
  if (object.kind === 'Lease') times.push(object.spec?.renewTime);
  if (object.kind === 'Pod') times.push(object.status?.startTime);
  return times;
}

const apiServerVersion = ({ metadata, spec }: Pod): string | undefined =>
  metadata.namespace === 'kube-system' ? API_SERVER_IMAGE.exec(spec.containers[0]?.image ?? '')?.[1] : undefined;

/** What a dump tells about the cluster, in fields that the model drops. */
export class InferredFacts {
  /** Milliseconds since the epoch; 0 if no time is written. */
  newestTime = 0;
  /** Whether a node reports a container runtime, as only a real kubelet does. */
  hasRealNode = false;
  private readonly versions = new Map<string, number>();

  /** The output of `kubectl version -o json` or of `/version`. */
  noteVersionDocument(value: unknown): boolean {
    this.noteVersion(valueAt(value, 'serverVersion', 'gitVersion') ?? valueAt(value, 'gitVersion'), 'server');
    return (valueAt(value, 'clientVersion') ?? valueAt(value, 'gitVersion')) !== undefined;
  }

  noteObject(object: KubeObject, raw: unknown): void {
    for (const time of timesIn(object, raw)) if (typeof time === 'string') this.noteTime(Date.parse(time));
    if (object.kind === 'Event') this.noteTime(lastSeen(object));
    if (object.kind === 'Pod') this.noteVersion(apiServerVersion(object), 'image');
    if (object.kind !== 'Node') return;
    this.noteVersion(valueAt(raw, 'status', 'nodeInfo', 'kubeletVersion'), 'kubelet');
    this.hasRealNode ||= Boolean(valueAt(raw, 'status', 'nodeInfo', 'containerRuntimeVersion'));
  }

  /** The newest of the most reliable origin. */
  get serverVersion(): string | undefined {
    const descending = [1, 2, 3].map(
      (part) =>
        ([version]: [string, number]) =>
          -Number(VERSION.exec(version)?.[part]),
    );
    return sortBy(this.versions, ([, origin]) => origin, ...descending)[0]?.[0];
  }

  private noteTime(time: number): void {
    if (time > this.newestTime) this.newestTime = time;
  }

  private noteVersion(version: unknown, origin: (typeof ORIGINS)[number]): void {
    if (typeof version !== 'string' || !VERSION.test(version)) return;
    this.versions.set(version, Math.min(ORIGINS.indexOf(origin), this.versions.get(version) ?? Infinity));
  }
}
