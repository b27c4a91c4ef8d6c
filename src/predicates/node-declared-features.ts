import type { PodSpec } from '../model/kube/index.js';
import type { Behaviour } from '../model/versions.js';
import { PASSED, type Predicate } from './predicate.js';

function featuresNeeded(spec: PodSpec, behaviour: Behaviour): string[] {
  const containers = [...(spec.initContainers ?? []), ...spec.containers];
  const needs = {
    RestartAllContainersOnContainerExits: containers.some(({ restartPolicyRules }) =>
      restartPolicyRules?.some(({ action }) => action === 'RestartAllContainers'),
    ),
    UserNamespacesHostNetworkSupport: spec.hostNetwork === true && spec.hostUsers === false,
    VolumeBindMountOptions:
      behaviour.bindMountOptions &&
      containers.some(({ volumeMounts }) => volumeMounts?.some(({ bindMountOptions }) => bindMountOptions?.length)),
  };
  return Object.entries(needs).flatMap(([feature, needed]) => (needed ? feature : []));
}

export const nodeDeclaredFeatures: Predicate<'NodeDeclaredFeatures'> = ({ pod, behaviour }) => {
  const needed = behaviour.declaredFeatures ? featuresNeeded(pod.spec, behaviour) : [];
  if (needed.length === 0) return undefined;
  return ({ node }) => {
    const features = needed.filter((feature) => !node.status?.declaredFeatures?.includes(feature));
    return features.length > 0 ? [{ rule: 'NodeDeclaredFeatures', reason: 'featuresMissing', features }] : PASSED;
  };
};
