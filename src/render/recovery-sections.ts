import { isReplicaSetKind } from '../model/kinds.js';
import { count, listOf } from '../model/prose.js';
import type { Impact, Plan } from '../model/recovery.js';
import { nameOf, type PodReport } from '../model/report.js';
import { capitalised, prose, type Section } from './document.js';

/** "5 of 6 replicas ready". */
const readiness = ({ ready, wanted }: Impact, kind: string): string =>
  `${ready} of ${count(wanted, kind === 'Deployment' || kind === 'StatefulSet' || isReplicaSetKind(kind) ? 'replica' : 'pod')} ready`;

/** How bad it is, for the workload. Undefined for a pod that has none. */
export function describeImpact(
  { impact, owner, kind, namespace, name }: PodReport,
  context: string | undefined,
): string | undefined {
  const workload = kind ? { kind, name } : owner;
  if (!impact || !workload) return undefined;
  const subject = `${workload.kind} ${nameOf({ namespace, name: workload.name })}${context ? ` (context ${context})` : ''}`;
  const isBatch = workload.kind === 'Job' || workload.kind === 'CronJob';
  const state = {
    down: isBatch ? 'is not running' : 'is down',
    degraded: isBatch ? 'is slowed' : 'is degraded',
    serving: 'cannot roll out',
  }[impact.state];
  return `${subject} ${state}: ${readiness(impact, workload.kind)}.`;
}

const nameIn = (id: string): string => id.replace(/^([^/]*)\/([^/]*)\//, '$2 $1/');

export function planSections({ steps, left }: Plan): Section[] {
  if (steps.length === 0) return [];
  const rest = left.length > 0 ? `It leaves ${listOf(left.map(nameIn))}.` : 'It leaves nothing Pending.';
  return [
    { title: `Plan: ${count(steps.length, 'step')}, proven together`, tone: 'good', blocks: prose([rest]) },
    ...steps.map(({ title, commands, clears, notes = [] }, index): Section => ({
      title: `Step ${index + 1}: ${title}`,
      blocks: [
        ...(commands.length > 0 ? [{ kind: 'code', language: 'sh', lines: commands } as const] : []),
        ...prose([clears.length > 0 ? capitalised(`clears ${listOf(clears.map(nameIn))}.`) : undefined, ...notes]),
      ],
    })),
  ];
}
