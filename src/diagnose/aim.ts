// A pasted command must reach the cluster that was diagnosed, or fail.
import type { ConnectionFlags } from '../cluster/connection/flags.js';
import { spell, type Spelling } from '../fixes/spell/shell.js';
import { Failure } from '../model/failure.js';
import type { Report } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Query } from './query.js';

const picksCluster = ({ context, cluster, server }: ConnectionFlags): boolean =>
  [context, cluster, server].some(Boolean);

/** An answer that outlives the shell names its context, unless the user's own flags pick the cluster. */
export function spellingFor({ connection, spelling, dumps, outlivesShell }: Query, { facts }: Snapshot): Spelling {
  if (picksCluster(connection))
    return picksCluster({ ...connection, context: undefined })
      ? spelling
      : { ...spelling, context: connection.context };
  return facts.context && (dumps.length > 0 || outlivesShell)
    ? { connectionArgs: ['--context', facts.context, ...spelling.connectionArgs] }
    : spelling;
}

const hasCommands = ({ pods, plan, drain }: Report): boolean =>
  drain !== undefined ||
  [
    ...pods.flatMap(({ fixes, scaleUps = [], focus }) => [...fixes, ...scaleUps, ...(focus?.fixes ?? [])]),
    ...(plan?.steps ?? []),
  ].some(({ commands }) => commands.length > 0);

function aimNote({ context: saved }: Report, { connection }: Query): string | undefined {
  if (!saved)
    return picksCluster(connection) ? undefined : 'The dump names no cluster: --context NAME aims these commands.';
  return picksCluster({ ...connection, context: connection.context === saved ? undefined : connection.context })
    ? `The dump is of context ${saved}, but kubectl's commands go where your flags say.`
    : undefined;
}

/** Says so where the commands for a dump may go to another cluster than it is of. */
export function withAimNote(report: Report, query: Query): Report {
  const note = query.dumps.length > 0 && hasCommands(report) ? aimNote(report, query) : undefined;
  return note === undefined ? report : { ...report, notes: [...(report.notes ?? []), note] };
}

/** A failure is thrown where the flags are not at hand. Those of its commands that ask a server get them here. */
export function withAimedNextStep(error: unknown, spelling: Spelling): unknown {
  if (!(error instanceof Failure)) return error;
  const nextStep = error.nextStep?.replace(/\bkubectl(?= (get|version|-n)\b)/g, () => spell([{ args: [] }], spelling));
  return Object.assign(error, { nextStep });
}
