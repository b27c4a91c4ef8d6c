import { CONDITION, namedMetadata, quantities } from './meta.js';
import { flag, kept, message, optional, repeated, required, text } from './wire.js';

const taint = message({ 1: required('key', text), 2: optional('value', text), 3: required('effect', text) });

const status = message({
  1: quantities('capacity'),
  2: quantities('allocatable'),
  4: repeated('conditions', message(CONDITION)),
  7: kept('nodeInfo', message({ 9: kept('operatingSystem', text), 10: kept('architecture', text) })),
  14: repeated('declaredFeatures', text),
});

export const node = message({
  1: namedMetadata,
  2: required('spec', message({ 4: optional('unschedulable', flag), 5: repeated('taints', taint) })),
  3: required('status', status),
});
