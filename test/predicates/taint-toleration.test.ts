import { node } from '../support/builders.js';
import { PASSES, ruleTable } from './outcomes.js';

const TAINTED = ['untoleratedTaint'];
const gpu = { key: 'pool', value: 'gpu', effect: 'NoSchedule' };
const tainted = (...taints) => [node('a', { taints })];
const sla = (value) => tainted({ ...gpu, key: 'sla', value });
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
  ['Gt takes a greater value', tolerating({ key: 'sla', operator: 'Gt', value: '900' }), sla('1000'), PASSES],
  ['but not an equal one', tolerating({ key: 'sla', operator: 'Gt', value: '900' }), sla('900'), TAINTED],
  ['Lt takes a lesser value', tolerating({ key: 'sla', operator: 'Lt', value: '900' }), sla('-5'), PASSES],
  ['but not one with a leading zero', tolerating({ key: 'sla', operator: 'Lt', value: '900' }), sla('05'), TAINTED],
  ['every taint is listed', {}, tainted(gpu, { key: 'spot', effect: 'NoExecute' }), [...TAINTED, ...TAINTED]],
]);
