// Workloads of other kinds, whose pods come about as a built-in kind's do.
import { groupOf } from '../../model/kinds.js';
import { isMapping, textAt, valueAt } from '../../model/kube/values.js';
import { withLabelSelector } from '../../model/kube/workloads.js';
import type { RawObject } from '../files/walk.js';

type Spec = Record<string, unknown>;
type Conversion = (spec: Spec) => { kind: string; spec: Spec };

const common = ({ replicas, selector, template }: Spec): Spec => ({ replicas, selector, template });

const rolling = (steps: unknown): Spec => ({
  rollingUpdate: { maxSurge: valueAt(steps, 'maxSurge'), maxUnavailable: valueAt(steps, 'maxUnavailable') },
});

/** The old pods stay until all the new ones run. */
const BLUE_GREEN = { maxSurge: '100%', maxUnavailable: 0 };

function rolloutSteps(strategy: unknown): unknown {
  const keepsStable =
    valueAt(strategy, 'canary', 'trafficRouting') && !valueAt(strategy, 'canary', 'dynamicStableScale');
  return valueAt(strategy, 'blueGreen') || keepsStable ? BLUE_GREEN : valueAt(strategy, 'canary');
}

const CONVERSIONS: Readonly<Record<string, Conversion>> = {
  'argoproj.io/Rollout': (spec) => ({
    kind: 'Deployment',
    spec: { ...common(spec), strategy: rolling(rolloutSteps(spec.strategy)) },
  }),
  'apps.openshift.io/DeploymentConfig': (spec) => ({
    kind: 'Deployment',
    spec: withLabelSelector(common(spec)) as Spec,
  }),
};

/** The built-in workload that is tried in an object's place. Its fields stand at the same paths. */
export function standInFor(object: RawObject): RawObject | undefined {
  const convert = CONVERSIONS[`${groupOf(textAt(object, 'apiVersion'))}/${object.kind}`];
  if (!convert || !isMapping(object.spec) || !object.spec.template) return undefined;
  const standIn = { apiVersion: 'apps/v1', metadata: object.metadata, ...convert(object.spec) };
  // Drops the fields that are undefined.
  return JSON.parse(JSON.stringify(standIn)) as RawObject;
}

/** These speak of containers, and make none. */
const DESCRIBES_PODS = /^(apiextensions\.k8s\.io|(.+\.)?(kyverno\.io|gatekeeper\.sh))$/;

const isContainer = (value: unknown): boolean => ['image', 'resources'].some((key) => valueAt(value, key));

function holdsContainers(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  const [containers, container] = [valueAt(value, 'containers'), valueAt(value, 'container')];
  const isSpec = (Array.isArray(containers) && containers.length > 0) || isContainer(container);
  const isSized = ['requests', 'limits'].some((side) =>
    ['cpu', 'memory'].some((resource) => valueAt(value, 'resources', side, resource)),
  );
  return isSpec || isSized || Object.values(value).some(holdsContainers);
}

/** Whether an object has a pod template, borrows one as a Rollout may, or says how large or how many its pods are. */
export const makesPods = (object: RawObject): boolean =>
  !DESCRIBES_PODS.test(groupOf(textAt(object, 'apiVersion'))) &&
  (holdsContainers(object) || ['workloadRef', 'replicas', 'instances'].some((key) => valueAt(object, 'spec', key)));
