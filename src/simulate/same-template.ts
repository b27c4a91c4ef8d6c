import type { PodTemplate, Workload } from '../model/kube/index.js';
import { templateOf } from '../model/owners.js';
import { containersOf, DEFAULT_SCHEDULER } from '../model/pods.js';
import { amountsIn, fingerprint } from './webhook-changes.js';

/** Without what the API server fills in or spells its own way, so that a manifest can be held against a live object. */
function essenceOf({ metadata, spec }: PodTemplate): string {
  const containers = containersOf(spec).map(({ name, image, resources, ports = [] }) => ({
    name,
    image,
    requests: amountsIn(resources?.requests),
    limits: amountsIn(resources?.limits),
    ports: ports.map(({ containerPort, hostPort }) => [containerPort, spec.hostNetwork ? containerPort : hostPort]),
  }));
  const { nodeName, nodeSelector = {}, affinity = {}, tolerations = [], topologySpreadConstraints = [] } = spec;
  const { priorityClassName, runtimeClassName, schedulerName = DEFAULT_SCHEDULER, resourceClaims = [] } = spec;
  return fingerprint([
    [metadata?.labels ?? {}, containers, amountsIn(spec.resources?.requests)],
    [nodeName, nodeSelector, affinity, tolerations, topologySpreadConstraints],
    [priorityClassName, runtimeClassName, schedulerName, resourceClaims],
    (spec.volumes ?? []).map(({ name, persistentVolumeClaim }) => [name, persistentVolumeClaim?.claimName]),
  ]);
}

/** As far as can be told: environment, arguments and most annotations are never read. */
export const haveSameTemplate = (a: Workload, b: Workload): boolean =>
  essenceOf(templateOf(a)) === essenceOf(templateOf(b));
