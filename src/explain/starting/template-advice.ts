import type { Edit } from '../../model/edit.js';
import type { Advice } from '../finding.js';
import { type Start } from './start.js';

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
  const edits: Edit[] = [{ type: 'merge', object: top, patch: { spec: { template: { spec: patch } } }, byName: true }];
  if (top.kind !== 'Deployment') edits.push({ type: 'delete', pods: [start.pod], mode: 'pending' });
  return {
    title,
    edits,
    yaml,
    notes: ['Make the same change in the manifest or chart, or the next deploy undoes it.'],
  };
}
