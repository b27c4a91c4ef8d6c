import { node } from '../support/builders.js';
import { PASSES, ruleTable } from './outcomes.js';

const key = 'node.kubernetes.io/unschedulable';
const tolerating = (toleration) => ({ tolerations: [{ operator: 'Exists', ...toleration }] });

ruleTable(
  'NodeUnschedulable',
  [node('a', { unschedulable: true })],
  [
    ['the field is enough, without the taint', {}, [], ['cordoned']],
    ['the taint is not, without the field', {}, [node('a', { taints: [{ key, effect: 'NoSchedule' }] })], PASSES],
    ['a toleration of the taint lets the pod in', tolerating({ key }), [], PASSES],
    ['so does one of everything', tolerating({}), [], PASSES],
    ['one of another effect does not', tolerating({ key, effect: 'NoExecute' }), [], ['cordoned']],
    [
      'conditions play no part',
      {},
      [node('a', { status: { conditions: [{ type: 'Ready', status: 'False' }] } })],
      PASSES,
    ],
  ],
);
