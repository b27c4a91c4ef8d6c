import { answerCase } from '../../src/diagnose/answer.js';
import { caseOf } from '../../src/explain/case.js';
import { snapshotOf } from './builders.js';

const REFUSED = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable' };

/** The answer for the first pod without a node, which the scheduler is taken to have refused. */
export function answerFor(objects, { connectionArgs = [], node, name, ...facts } = {}) {
  const isAsked = ({ kind, metadata, spec }) => kind === 'Pod' && (name ? metadata.name === name : !spec.nodeName);
  const asked = objects.find(isAsked);
  const refused = asked.spec.nodeName ? asked : { ...asked, status: { conditions: [REFUSED], ...asked.status } };
  const snapshot = snapshotOf(
    objects.map((each) => (each === asked ? refused : each)),
    facts,
  );
  return answerCase(caseOf(refused, snapshot), { spelling: { connectionArgs }, node }).report;
}

export const fixesFor = (objects, options?) => answerFor(objects, options).fixes;

export const provenFor = (objects, options?) => fixesFor(objects, options).filter(({ proven }) => proven);

export const titlesFor = (objects, options?) => provenFor(objects, options).map(({ title }) => title);
