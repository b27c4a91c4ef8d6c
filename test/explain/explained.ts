import { caseOf } from '../../src/explain/case.js';
import { explain } from '../../src/explain/index.js';
import { HOSTNAME } from '../../src/model/well-known.js';
import { REQUIRED, snapshotOf } from '../support/builders.js';
import { callsOf } from '../support/said.js';
import { revision, workload } from '../support/workloads.js';

export function situationOf(subject, objects, { hypothetical = false, ...options } = {}) {
  const snapshot = snapshotOf([subject, ...objects], options);
  return caseOf(subject, snapshot, hypothetical ? snapshot : undefined);
}

/** The explanation, with its codes, and its evidence and advice each as one text. */
export function explained(subject, objects, options) {
  const explanation = explain(situationOf(subject, objects, options));
  const { findings } = explanation;
  const advice = findings.flatMap((finding) => finding.advice ?? []);
  return {
    ...explanation,
    ...explanation.nodeTable?.(),
    ...explanation.schedulingNotes?.(),
    codes: findings.map(({ code }) => code),
    evidence: findings.flatMap((finding) => finding.evidence ?? []).join('\n'),
    advice: advice
      .flatMap((advice) => [advice.title, ...(advice.notes ?? []), ...callsOf({ advice: [advice] })])
      .join('\n'),
  };
}

export const taint = (key, value, effect = 'NoSchedule') => ({ key, ...(value && { value }), effect });

export const oneOf = (key, ...values) => ({ key, operator: 'In', values });

export const nodeAffinity = (...nodeSelectorTerms) => ({ nodeAffinity: { [REQUIRED]: { nodeSelectorTerms } } });

export const podTerm = (matchLabels, topologyKey = HOSTNAME) => ({ topologyKey, labelSelector: { matchLabels } });

export const avoiding = (...terms) => ({ podAntiAffinity: { [REQUIRED]: terms } });

/** A Deployment with an old pod on each of `nodes`, and the first pod of its new revision. */
export function rollout(nodes, spec, rollingUpdate?) {
  const deployment = workload('Deployment', 'web', spec, { replicas: nodes.length, strategy: { rollingUpdate } });
  const [newest, subject] = revision(deployment, 2, [undefined]);
  return { subject, objects: [deployment, newest, ...revision(deployment, 1, nodes)] };
}
