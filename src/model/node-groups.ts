// The Cluster Autoscaler's node groups, from its status ConfigMap: YAML from release 1.30, and plain text before.
import { FAILSAFE_SCHEMA, load } from 'js-yaml';
import * as v from 'valibot';
import { memoize } from './collections.js';
import { AUTOSCALER_STATUS } from './kinds.js';
import type { AutoscalerConfigMap } from './kube/index.js';
import type { Snapshot } from './snapshot.js';

export interface AutoscalerNodeGroup {
  /** The cloud's name for it, which is seldom the value of the pool's label. */
  name: string;
  minSize: number;
  maxSize: number;
  /** How many nodes the cloud has been asked for. */
  targetSize: number;
  isHealthy: boolean;
  /** Set while the group is in back-off. The plain text gives no error. */
  backOff?: { errorCode?: string; errorMessage?: string };
}

const size = v.pipe(v.optional(v.string(), '0'), v.digits(), v.transform(Number));
const text = v.optional(v.string());

const STATUS = v.object({
  nodeGroups: v.array(
    v.object({
      name: v.string(),
      health: v.object({ status: text, cloudProviderTarget: size, minSize: size, maxSize: size }),
      scaleUp: v.nullish(
        v.object({ status: text, backoffInfo: v.nullish(v.object({ errorCode: text, errorMessage: text }), {}) }),
      ),
    }),
  ),
});

const PLAIN_GROUP =
  /^ *Name: +(\S+)\n *Health: +(\w+) \(.*cloudProviderTarget=(\d+) \(minSize=(\d+), maxSize=(\d+)\)[^]*?ScaleUp: +(\w+)/gm;

/** Some clouds name a group by its URL. */
export const shortGroupName = (name: string): string =>
  name.includes('://') ? name.slice(name.lastIndexOf('/') + 1) : name;

const fromPlainText = (status: string): AutoscalerNodeGroup[] =>
  [...status.matchAll(PLAIN_GROUP)].map(([, name = '', health, target, min, max, scaleUp]) => ({
    name: shortGroupName(name),
    minSize: Number(min),
    maxSize: Number(max),
    targetSize: Number(target),
    isHealthy: health !== 'Unhealthy',
    backOff: scaleUp === 'Backoff' ? {} : undefined,
  }));

function fromYaml(status: string): AutoscalerNodeGroup[] {
  try {
    return v.parse(STATUS, load(status, { schema: FAILSAFE_SCHEMA })).nodeGroups.map(({ name, health, scaleUp }) => ({
      name: shortGroupName(name),
      minSize: health.minSize,
      maxSize: health.maxSize,
      targetSize: health.cloudProviderTarget,
      isHealthy: health.status !== 'Unhealthy',
      backOff: scaleUp?.status === 'Backoff' ? scaleUp.backoffInfo : undefined,
    }));
  } catch {
    // The status only adds detail, so one in an unknown form must not end the run.
    return [];
  }
}

const groupsIn = memoize(({ data: { status = '' } = {} }: AutoscalerConfigMap): readonly AutoscalerNodeGroup[] =>
  status.startsWith('Cluster-autoscaler status at') ? fromPlainText(status) : fromYaml(status),
);

/** Empty unless `AUTOSCALER_STATUS` was read. A dump may hold it in another namespace. */
export const nodeGroupsOf = (snapshot: Snapshot): readonly AutoscalerNodeGroup[] =>
  snapshot.list(AUTOSCALER_STATUS.kind).flatMap(groupsIn);
