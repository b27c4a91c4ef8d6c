import { CONDITION, METADATA, quantities, time } from './meta.js';
import { cached, converted, flag, kept, message, optional, ownText, repeated, required, text } from './wire.js';

const taint = message({
  1: required('key', text),
  2: optional('value', text),
  3: required('effect', text),
  4: optional('timeAdded', time),
});

/** The kubelet's entry for the status is large, and only those for the spec are of use. */
const fieldsOfSpec = cached(
  converted(message({ 1: kept('raw', ownText) }), ({ raw }) =>
    String(raw).includes('"f:spec"') ? JSON.parse(String(raw)) : undefined,
  ),
);

const managedFields = message({
  1: optional('manager', text),
  2: optional('operation', text),
  4: optional('time', time),
  7: optional('fieldsV1', fieldsOfSpec),
});

const status = message({
  1: quantities('capacity'),
  2: quantities('allocatable'),
  4: repeated('conditions', message(CONDITION)),
  7: kept('nodeInfo', message({ 9: kept('operatingSystem', text), 10: kept('architecture', text) })),
  14: repeated('declaredFeatures', text),
});

export const node = message({
  1: required(
    'metadata',
    message({ ...METADATA, 1: required('name', ownText), 17: repeated('managedFields', managedFields) }),
  ),
  2: required('spec', message({ 4: optional('unschedulable', flag), 5: repeated('taints', taint) })),
  3: required('status', status),
});
