// The filters that compare one field of the pod with one of the node.
import type { PodSpec, Taint } from '../model/kube/index.js';
import { containersOf } from '../model/pods.js';
import { CORDON_TAINT, isTolerated, untoleratedTaints } from '../model/taints.js';
import type { Behaviour } from '../model/versions.js';
import { PASSED, type Predicate } from './predicate.js';

export const nodeName: Predicate<'NodeName'> = ({ pod }) => {
  const named = pod.spec.nodeName;
  if (!named) return undefined;
  const elsewhere = [{ rule: 'NodeName', reason: 'otherNodeNamed', nodeName: named }] as const;
  return ({ name }) => (name === named ? PASSED : elsewhere);
};

const CORDONED = [{ rule: 'NodeUnschedulable', reason: 'cordoned' }] as const;

/** The field decides, whether or not the node has the taint yet. */
export const nodeUnschedulable: Predicate<'NodeUnschedulable'> = ({ pod }) =>
  isTolerated(CORDON_TAINT, pod.spec.tolerations)
    ? undefined
    : ({ node }) => (node.spec?.unschedulable ? CORDONED : PASSED);

const untolerated = (taint: Taint) => ({ rule: 'TaintToleration', reason: 'untoleratedTaint', taint }) as const;

export const taintToleration: Predicate<'TaintToleration'> =
  ({ pod }) =>
  ({ node }) =>
    node.spec?.taints?.length ? untoleratedTaints(node, pod.spec.tolerations).map(untolerated) : PASSED;

function featuresNeeded(spec: PodSpec, behaviour: Behaviour): string[] {
  const containers = containersOf(spec);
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
