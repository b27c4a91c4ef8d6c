// A dump states neither its time nor its server's version, so these are inferred from its objects.
import { itemsAt, valueAt } from '../../model/collections.js';
import { lastSeen } from '../../model/history.js';
import type { KubeObject } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';

const VERSION = /^v?(\d+)\.(\d+)\.(\d+)/;
const API_SERVER_IMAGE = /(?:^|\/)kube-apiserver(?:-\w+)?:(v\d+\.\d+\.\d+[^@]*)/;
/** A `deletionTimestamp` is not among them: it is a deadline, and may lie ahead. */
const CONDITION_TIMES = ['lastTransitionTime', 'lastHeartbeatTime', 'lastUpdateTime', 'lastProbeTime'];

/** Where a version was found, the most reliable last. A kubelet is never newer than its server. */
const ORIGINS = ['kubelet', 'image', 'server'] as const;

const apiServerVersion = ({ metadata, spec }: Pod): string | undefined =>
  metadata.namespace === 'kube-system' ? API_SERVER_IMAGE.exec(spec.containers[0]?.image ?? '')?.[1] : undefined;

/** What a dump tells about the cluster, in fields that the model drops. */
export class InferredFacts {
  /** Milliseconds since the epoch; 0 if no time is written. */
  newestTime = 0;
  /** Whether a node reports a container runtime, as only a real kubelet does. */
  hasRealNode = false;
  /** The newest of the most reliable origin. */
  serverVersion?: string;
  private versionRank = -1;

  /** The output of `kubectl version -o json` or of `/version`. */
  noteVersionDocument(value: unknown): boolean {
    this.noteVersion(valueAt(value, 'serverVersion', 'gitVersion') ?? valueAt(value, 'gitVersion'), 'server');
    return (valueAt(value, 'clientVersion') ?? valueAt(value, 'gitVersion')) !== undefined;
  }

  noteObject(object: KubeObject, raw: unknown): void {
    this.noteTime(object.metadata.creationTimestamp);
    for (const condition of itemsAt(raw, 'status', 'conditions'))
      for (const field of CONDITION_TIMES) this.noteTime(valueAt(condition, field));
    if (object.kind === 'Lease') this.noteTime(object.spec?.renewTime);
    if (object.kind === 'Event') this.noteTime(lastSeen(object));
    if (object.kind === 'Pod') this.noteTime(object.status?.startTime);
    if (object.kind === 'Pod') this.noteVersion(apiServerVersion(object), 'image');
    if (object.kind !== 'Node') return;
    this.noteVersion(object.status?.nodeInfo?.kubeletVersion, 'kubelet');
    this.hasRealNode ||= Boolean(valueAt(raw, 'status', 'nodeInfo', 'containerRuntimeVersion'));
  }

  private noteTime(written: unknown): void {
    const time = typeof written === 'string' ? Date.parse(written) : Number(written);
    if (time > this.newestTime) this.newestTime = time;
  }

  private noteVersion(version: unknown, origin: (typeof ORIGINS)[number]): void {
    const parts = typeof version === 'string' ? VERSION.exec(version)?.slice(1) : undefined;
    const rank = parts?.reduce((higher, part) => higher * 1000 + Number(part), ORIGINS.indexOf(origin)) ?? -1;
    if (rank > this.versionRank) [this.serverVersion, this.versionRank] = [String(version), rank];
  }
}
