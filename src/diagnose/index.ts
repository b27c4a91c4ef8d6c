// Answers a query.
import type { Source } from '../cluster/source.js';
import { spell, type Spelling } from '../fixes/spell/commands.js';
import { unique } from '../model/collections.js';
import { Failure } from '../model/failure.js';
import { KINDS } from '../model/kinds.js';
import { isPending } from '../model/pods.js';
import type { Report } from '../model/report.js';
import { checkSavePath, open, picksCluster, save, type Opened } from './open.js';
import { analyse, type Hooks, type Query } from './query.js';
import { surveyRelease } from './release/index.js';
import { reportOf } from './report.js';
import { pendingPodsIn } from './subjects.js';
import { surveyCluster, type Survey } from './survey.js';
import type { BuiltInTarget } from './targets.js';

// A pasted command must reach the cluster that was diagnosed, or fail.

const hasCommands = ({ pods, plan, drain, audit }: Report): boolean =>
  drain !== undefined ||
  [
    ...pods.flatMap(({ fixes, scaleUps = [], focus }) => [...fixes, ...scaleUps, ...(focus?.fixes ?? [])]),
    ...(plan?.steps ?? []),
    ...(audit?.losses.flatMap(({ remedies = [] }) => remedies) ?? []),
  ].some(({ commands }) => commands.length > 0);

function aimNote({ context: saved }: Report, { connection }: Query): string | undefined {
  if (!saved)
    return picksCluster(connection) ? undefined : 'The dump names no cluster: --context NAME aims these commands.';
  return picksCluster({ ...connection, context: connection.context === saved ? undefined : connection.context })
    ? `The dump is of context ${saved}, but kubectl's commands go where your flags say.`
    : undefined;
}

/** Says so where the commands for a dump may go to another cluster than it is of. */
function withAimNote(report: Report, query: Query): Report {
  const note = query.dumps.length > 0 && hasCommands(report) ? aimNote(report, query) : undefined;
  return note === undefined ? report : { ...report, notes: [...(report.notes ?? []), note] };
}

/** A failure is thrown where the flags are not at hand. Those of its commands that ask a server get them here. */
export function withAimedNextStep(error: unknown, spelling: Spelling): unknown {
  if (!(error instanceof Failure)) return error;
  const nextStep = error.nextStep?.replace(/\bkubectl(?= (get|version|-n)\b)/g, () => spell([{ args: [] }], spelling));
  return Object.assign(error, { nextStep });
}

export type Completable = BuiltInTarget['kind'] | 'Namespace' | 'Node';

/** Names for the shell to complete. Of pods, only the Pending ones. */
export async function candidates(kind: Completable, query: Query, hooks: Hooks): Promise<string[]> {
  const { source, scope, close } = await open(query, hooks);
  try {
    const namespace = KINDS[kind].namespaced ? scope.namespace : undefined;
    await source.read([kind === 'Pod' ? pendingPodsIn({ namespace }) : { kind, namespace }]);
    const objects = source.snapshot().list(kind, namespace);
    const offered = objects.filter((object) => object.kind !== 'Pod' || isPending(object));
    return unique(offered.map((object) => object.metadata.name)).sort();
  } finally {
    close();
  }
}

async function surveyOf(query: Query, { source, scope }: Opened<Source>, hooks: Hooks): Promise<Survey> {
  const { manifests, kustomizations } = query;
  if (manifests.length + kustomizations.length === 0) return surveyCluster(scope, source);
  const { openRelease } = await import('../cluster/manifests/index.js');
  const namespace = scope.namespace ?? 'default';
  const { signal, interruptibly } = hooks;
  const inputs = { manifests, kustomizations, namespace, stdin: hooks.stdin(), signal, interruptibly };
  return surveyRelease(await openRelease(inputs, source), scope, source);
}

async function reportFor(query: Query, opened: Opened<Source>, hooks: Hooks): Promise<Report> {
  if (query.audit || query.drain.length > 0) {
    const report = query.audit
      ? await (await import('./audit.js')).surveyAudit(opened.scope, opened.source)
      : await (await import('./drain.js')).surveyDrain(query.drain, opened.source, opened.scope.spelling, hooks);
    await save(query, opened.source.snapshot(), hooks);
    return report;
  }
  const survey = await surveyOf(query, opened, hooks);
  await save(query, survey.snapshot, hooks);
  return analyse(hooks, undefined, () => reportOf(survey, opened.scope));
}

/** Reads what the query needs, once, and answers it. */
export async function answerQuery(query: Query, hooks: Hooks): Promise<Report> {
  await checkSavePath(query);
  let opened: Opened<Source> | undefined;
  try {
    opened = await open(query, hooks);
    return withAimNote(await reportFor(query, opened, hooks), query);
  } catch (error) {
    throw withAimedNextStep(error, (opened?.scope ?? query).spelling);
  } finally {
    opened?.close();
  }
}
