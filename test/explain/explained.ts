import { explain } from '../../src/explain/index.js';
import { ownersOf } from '../../src/model/owners.js';
import { replay } from '../../src/predicates/index.js';
import { minutesAgo, object, ownedBy, pod, podSpec, REQUIRED, snapshotOf } from '../support/builders.js';

export const HOSTNAME = 'kubernetes.io/hostname';
export const ZONE = 'topology.kubernetes.io/zone';

export function situationOf(subject, objects, { hypothetical = false, ...options } = {}) {
  const snapshot = snapshotOf([subject, ...objects], options);
  const verdicts = subject.spec.nodeName ? [] : replay(subject, snapshot);
  return { snapshot, pod: subject, owners: ownersOf(subject, snapshot), verdicts, hypothetical };
}

/** The explanation, with its codes, and its evidence and advice each as one text. */
export function explained(subject, objects, options) {
  const explanation = explain(situationOf(subject, objects, options));
  const { findings } = explanation;
  const advice = findings.flatMap((finding) => finding.advice ?? []);
  return {
    ...explanation,
    codes: findings.map(({ code }) => code),
    evidence: findings.flatMap((finding) => finding.evidence ?? []).join('\n'),
    advice: advice
      .flatMap(({ title, notes = [], calls = [] }) => [title, ...notes, ...calls.map(({ args }) => args.join(' '))])
      .join('\n'),
  };
}

export const taint = (key, value, effect = 'NoSchedule') => ({ key, ...(value && { value }), effect });

export const oneOf = (key, ...values) => ({ key, operator: 'In', values });

export const nodeAffinity = (...nodeSelectorTerms) => ({ nodeAffinity: { [REQUIRED]: { nodeSelectorTerms } } });

export const podTerm = (matchLabels, topologyKey = HOSTNAME) => ({ topologyKey, labelSelector: { matchLabels } });

export const avoiding = (...terms) => ({ podAntiAffinity: { [REQUIRED]: terms } });

/** The status of a pod that the scheduler has refused. */
export const refused = (message, reason = 'Unschedulable') => ({
  conditions: [{ type: 'PodScheduled', status: 'False', reason, message, lastTransitionTime: minutesAgo(2) }],
});

export const workload = (kind, name, spec = {}) => object(kind, name, { spec: { template: { spec: podSpec(spec) } } });

/** A Deployment with an old pod on each of `nodes`, and the first pod of its new revision. */
export function rollout(nodes, spec, rollingUpdate) {
  const deployment = object('Deployment', 'web', {
    spec: { replicas: nodes.length, strategy: { rollingUpdate }, template: { spec: podSpec(spec) } },
  });
  const [before, after] = ['1', '2'].map((revision) =>
    object('ReplicaSet', `web-${revision}`, {
      annotations: { 'deployment.kubernetes.io/revision': revision },
      metadata: ownedBy(deployment),
      spec: { template: deployment.spec.template },
    }),
  );
  const replica = (name, owner, more) =>
    pod(name, { owner, labels: { app: 'web', 'pod-template-hash': owner.metadata.name }, ...spec, ...more });
  const old = nodes.map((nodeName, index) => replica(`old-${index}`, before, { nodeName }));
  return { subject: replica('new', after), objects: [deployment, before, after, ...old] };
}
