import type { Pod } from '../model/kube/index.js';

const CONTROLLERS: readonly (readonly [domain: string, name: string])[] = [
  ['kueue.x-k8s.io', 'Kueue'],
  ['volcano.sh', 'Volcano'],
  ['yunikorn.apache.org', 'YuniKorn'],
  ['karpenter.sh', 'Karpenter'],
  ['multiarch.openshift.io', 'the Multiarch Tuning Operator'],
  ['kubevirt.io', 'KubeVirt'],
  ['grove.io', 'Grove'],
  ['run.ai', 'Run:ai'],
  ['kai.scheduler', 'the KAI scheduler'],
  ['koordinator.sh', 'Koordinator'],
  ['gke.io', 'GKE'],
  ['redhat.com', 'a Red Hat operator'],
  ['x-k8s.io', 'a Kubernetes add-on'],
  ['k8s.io', 'Kubernetes'],
  ['kubernetes.io', 'Kubernetes'],
];

const prefixOf = (name: string): string => name.slice(0, Math.max(0, name.indexOf('/')));

/** The controller that will lift a gate, which no one else should: a known one, or one that has labelled the pod. */
export function gateOwner(gate: string, pod: Pod): string | undefined {
  const prefix = prefixOf(gate) || gate;
  const known = CONTROLLERS.find(([domain]) => prefix === domain || prefix.endsWith(`.${domain}`));
  if (known) return known[1];
  const hasLabelled = Object.keys(pod.metadata.labels ?? {}).some((key) => prefixOf(key) === prefix);
  return hasLabelled ? `the controller behind ${prefix}` : undefined;
}
