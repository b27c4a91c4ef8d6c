import type { Advice } from '../finding.js';
import { inNamespace, type Start } from './start.js';

/** A change to the pod's spec, as a strategic merge patch and as YAML. */
interface SpecChange {
  title: string;
  patch: object;
  yaml?: string;
}

/** A bound pod's spec is frozen, so the change goes to the owner that will make the next pod. */
export function changeTemplate(start: Start, { title, patch, yaml }: SpecChange): Advice {
  const { top, beyond } = start.owners;
  if (beyond) return { title, yaml, notes: [`Make the change in ${beyond.kind} ${beyond.name}, which owns the pod.`] };
  if (!top || top.kind === 'Job' || top.kind === 'CronJob') {
    const frozen = top ? 'Job' : 'pod';
    return { title, yaml, notes: [`This part of a ${frozen} is frozen: edit its manifest and create it anew.`] };
  }
  const body = JSON.stringify({ spec: { template: { spec: patch } } });
  const calls = [inNamespace(start, 'patch', top.kind.toLowerCase(), top.metadata.name, '-p', body)];
  if (top.kind !== 'Deployment')
    calls.push(inNamespace(start, 'delete', 'pod', start.pod.metadata.name, '--ignore-not-found'));
  return {
    title,
    calls,
    yaml,
    notes: ['Make the same change in the manifest or chart, or the next deploy undoes it.'],
  };
}
