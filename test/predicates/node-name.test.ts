import { node } from '../support/builders.js';
import { PASSES, ruleTable } from './outcomes.js';

ruleTable(
  'NodeName',
  [node('a'), node('b')],
  [
    ['a pod that names no node passes', {}, [], { a: PASSES, b: PASSES }],
    ['one that names a node passes only there', { nodeName: 'b' }, [], { a: ['otherNodeNamed'], b: PASSES }],
  ],
);
