import { node } from '../support/builders.js';
import { PASSES, ruleTable } from './outcomes.js';

const TAINTED = ['untoleratedTaint'];
const gpu = { key: 'pool', value: 'gpu', effect: 'NoSchedule' };
const tainted = (...taints) => [node('a', { taints })];
const tolerating = (toleration) => ({ tolerations: [toleration] });

ruleTable('TaintToleration', tainted(gpu), [
  ['no toleration', {}, [], TAINTED],
  ['the same key and value', tolerating({ key: 'pool', value: 'gpu' }), [], PASSES],
  ['another value', tolerating({ key: 'pool', value: 'cpu' }), [], TAINTED],
  ['no value is the empty one', tolerating({ key: 'pool' }), [], TAINTED],
  ['which a taint without a value has', tolerating({ key: 'pool' }), tainted({ ...gpu, value: undefined }), PASSES],
  ['Exists takes any value', tolerating({ key: 'pool', operator: 'Exists' }), [], PASSES],
  ['no key takes any key', tolerating({ operator: 'Exists' }), [], PASSES],
  ['another effect', tolerating({ operator: 'Exists', effect: 'NoExecute' }), [], TAINTED],
  ['PreferNoSchedule never filters', {}, tainted({ ...gpu, effect: 'PreferNoSchedule' }), PASSES],
  ['every taint is listed', {}, tainted(gpu, { key: 'spot', effect: 'NoExecute' }), [...TAINTED, ...TAINTED]],
]);
