import { isMissed } from '../explain/outside/index.js';
import { isDefined } from '../model/collections.js';
import type { Kind } from '../model/kinds.js';
import type { Read } from '../model/reads.js';
import type { Report } from '../model/report.js';
import { versionNote } from '../model/versions.js';
import { groupByCause } from './groups.js';
import type { Scope } from './query.js';
import type { Survey } from './survey.js';
import { describeUnread, failedRead } from './unread.js';
import { WEBHOOK_NOTE } from './what-if.js';

/** These only add detail or further fixes, and few dumps hold them. */
const SELDOM_DUMPED: readonly Kind[] = ['LimitRange', 'ResourceQuota', 'PodDisruptionBudget', 'PriorityClass'];

function failuresThatMattered({ snapshot, needs, answers }: Survey, hypothetical: boolean): Read[] {
  if (answers.every(({ report }) => report.verdict === 'running' && !report.focus)) return [];
  const isSpared = ({ kind, outcome }: Read): boolean =>
    !hypothetical && outcome === 'notInDump' && SELDOM_DUMPED.includes(kind);
  return needs
    .flatMap((need) => failedRead(need, snapshot) ?? [])
    .filter((read) => isMissed(read, snapshot) && !isSpared(read));
}

function nothingPending({ namespace, selector }: Scope): string {
  const pods = selector ? `No pod that matches ${selector.text}` : 'No pod';
  return `${pods} is Pending in ${namespace === undefined ? 'any namespace' : `namespace ${namespace}`}.`;
}

export function reportOf(survey: Survey, scope: Scope): Report {
  const { now, context, serverVersion } = survey.snapshot.facts;
  const pods = survey.answers.map(({ report }) => report);
  const hypothetical = pods.some((pod) => pod.placement);
  const replayed = pods.some((pod) => pod.nodes ?? pod.focus);
  const notes = [
    pods.length === 0 ? nothingPending(scope) : undefined,
    hypothetical ? WEBHOOK_NOTE : undefined,
    replayed ? versionNote(serverVersion) : undefined,
  ].filter(isDefined);
  return {
    apiVersion: 'why-pending/v1',
    kind: 'Report',
    time: new Date(now).toISOString(),
    context,
    serverVersion,
    pods,
    groups: groupByCause(survey.answers),
    ...describeUnread(failuresThatMattered(survey, hypothetical)),
    notes: notes.length > 0 ? notes : undefined,
  };
}
