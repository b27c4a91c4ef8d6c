// The Cluster Autoscaler's node groups, from its status ConfigMap: YAML from release 1.30, and plain text before.
import { FAILSAFE_SCHEMA, load } from 'js-yaml';
import * as v from 'valibot';
import { memoize } from './collections.js';
import { AUTOSCALER_STATUS } from './kinds.js';
import type { AutoscalerConfigMap } from './kube/index.js';
import type { Snapshot } from './snapshot.js';

const size = v.pipe(v.optional(v.string(), '0'), v.digits(), v.transform(Number));
const text = v.optional(v.string());

const GROUP = v.object({
  name: v.string(),
  health: v.object({ status: text, cloudProviderTarget: size, minSize: size, maxSize: size }),
  scaleUp: v.nullish(
    v.object({ status: text, backoffInfo: v.nullish(v.object({ errorCode: text, errorMessage: text }), {}) }),
  ),
});
const STATUS = v.object({ nodeGroups: v.array(GROUP) });

const PLAIN_GROUP =
  /^ *Name: +(\S+)\n *Health: +(\w+) \(.*cloudProviderTarget=(\d+) \(minSize=(\d+), maxSize=(\d+)\)[^]*?ScaleUp: +(\w+)/gm;

/** Some clouds name a group by its URL. */
export const shortGroupName = (name: string): string =>
  name.includes('://') ? name.slice(name.lastIndexOf('/') + 1) : name;

/** In the shape of the YAML. It gives no error for a back-off. */
const fromPlainText = (text: string): unknown => ({
  nodeGroups: [...text.matchAll(PLAIN_GROUP)].map(([, name, status, cloudProviderTarget, minSize, maxSize, up]) => ({
    name,
    health: { status, cloudProviderTarget, minSize, maxSize },
    scaleUp: { status: up },
  })),
});

const asNodeGroup = ({ name, health, scaleUp }: v.InferOutput<typeof GROUP>) => ({
  /** The cloud's name for it, which is seldom the value of the pool's label. */
  name: shortGroupName(name),
  minSize: health.minSize,
  maxSize: health.maxSize,
  /** How many nodes the cloud has been asked for. */
  targetSize: health.cloudProviderTarget,
  isHealthy: health.status !== 'Unhealthy',
  backOff: scaleUp?.status === 'Backoff' ? scaleUp.backoffInfo : undefined,
});

export type AutoscalerNodeGroup = ReturnType<typeof asNodeGroup>;

const groupsIn = memoize(({ data: { status = '' } = {} }: AutoscalerConfigMap): readonly AutoscalerNodeGroup[] => {
  try {
    const isPlain = status.startsWith('Cluster-autoscaler status at');
    const written = isPlain ? fromPlainText(status) : load(status, { schema: FAILSAFE_SCHEMA });
    return v.parse(STATUS, written).nodeGroups.map(asNodeGroup);
  } catch {
    // The status only adds detail, so one in an unknown form must not end the run.
    return [];
  }
});

/** Empty unless `AUTOSCALER_STATUS` was read. A dump may hold it in another namespace. */
export const nodeGroupsOf = (snapshot: Snapshot): readonly AutoscalerNodeGroup[] =>
  snapshot.list(AUTOSCALER_STATUS.kind).flatMap(groupsIn);
