// Workloads of other kinds, whose pods come about as a built-in kind's do.
import { isMapping, itemsAt, valueAt } from '../../model/collections.js';
import { withLabelSelector } from '../../model/kube/schemas.js';
import { apiGroupOf, type RawObject } from '../files/walk.js';

/** The old pods stay until all the new ones run. */
const BLUE_GREEN = { maxSurge: '100%', maxUnavailable: 0 };

function rolloutStrategy(strategy: unknown): object {
  const canary = valueAt(strategy, 'canary');
  const keepsStable = valueAt(canary, 'trafficRouting') && !valueAt(canary, 'dynamicStableScale');
  const steps = { maxSurge: valueAt(canary, 'maxSurge'), maxUnavailable: valueAt(canary, 'maxUnavailable') };
  return { rollingUpdate: valueAt(strategy, 'blueGreen') || keepsStable ? BLUE_GREEN : steps };
}

/** By group and kind: from the fields that it shares with a Deployment's spec, and its strategy, to the whole of that. */
const CONVERSIONS: Readonly<Record<string, (shared: object, strategy: unknown) => unknown>> = {
  'argoproj.io/Rollout': (shared, strategy) => ({ ...shared, strategy: rolloutStrategy(strategy) }),
  'apps.openshift.io/DeploymentConfig': withLabelSelector,
};

/** The Deployment that is tried in an object's place. Its fields stand at the same paths. */
export function standInFor(object: RawObject): RawObject | undefined {
  const convert = CONVERSIONS[`${apiGroupOf(object)}/${object.kind}`];
  if (!convert || !isMapping(object.spec) || !object.spec.template) return undefined;
  const { replicas, selector, template, strategy } = object.spec;
  const spec = convert({ replicas, selector, template }, strategy);
  // Drops the fields that are undefined.
  return JSON.parse(
    JSON.stringify({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: object.metadata, spec }),
  ) as RawObject;
}

/** These speak of containers, and make none. */
const DESCRIBES_PODS = /^(apiextensions\.k8s\.io|(.+\.)?(kyverno\.io|gatekeeper\.sh))$/;

const isContainer = (value: unknown): boolean => ['image', 'resources'].some((key) => valueAt(value, key));

function holdsContainers(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  const isSpec = itemsAt(value, 'containers').length > 0 || isContainer(valueAt(value, 'container'));
  const isSized = ['requests', 'limits'].some((side) =>
    ['cpu', 'memory'].some((resource) => valueAt(value, 'resources', side, resource)),
  );
  return isSpec || isSized || Object.values(value).some(holdsContainers);
}

/** Whether an object has a pod template, borrows one as a Rollout may, or says how large or how many its pods are. */
export const makesPods = (object: RawObject): boolean =>
  !DESCRIBES_PODS.test(apiGroupOf(object)) &&
  (holdsContainers(object) || ['workloadRef', 'replicas', 'instances'].some((key) => valueAt(object, 'spec', key)));
