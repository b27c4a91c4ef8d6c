import { namespaceOf } from '../../model/kinds.js';
import type { Demand } from '../../predicates/dynamic-resources/blockers.js';
import type { PublishedDevice } from '../../predicates/dynamic-resources/inventory.js';
import type { Case } from '../case.js';
import type { Advice } from '../finding.js';

/** A claim's spec cannot be edited, nor a template's, so a change means making it anew. */
export function changeRequest(change: string, demand: Demand, { pod }: Case): Advice {
  if (demand.source === 'extended resource') return { title: `${change} in the pod's request for ${demand.name}` };
  const [kind, name] = demand.templateName
    ? ['ResourceClaimTemplate', demand.templateName]
    : [demand.source, demand.name];
  const then = demand.templateName ? ', then recreate the pod' : '';
  return {
    title: `${change} in ${kind} ${name}`,
    notes: [`Its spec cannot be edited: recreate it from the corrected manifest${then}.`],
    calls: [{ namespace: namespaceOf(pod), args: ['get', kind.toLowerCase(), name, '-o', 'yaml'] }],
  };
}

export const checkDriver = (className: string): Advice => ({
  title: `check the DRA driver behind ${className}`,
  notes: ["A driver installs its DeviceClasses, and its pod on each node publishes that node's ResourceSlices."],
  calls: [{ args: ['get', 'deviceclasses,resourceslices'] }],
});

export const checkPool = ({ driver }: PublishedDevice): Advice => ({
  title: `if this lasts, check the DRA driver ${driver}`,
  notes: ['A pool is incomplete for a moment while its driver publishes it anew.'],
  calls: [{ args: ['get', 'resourceslices', '--field-selector', `spec.driver=${driver}`] }],
});
