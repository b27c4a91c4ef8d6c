// A pasted command must reach the cluster that was diagnosed, or fail.
import type { ConnectionFlags } from '../cluster/connection/flags.js';
import { spell } from '../fixes/spell/commands.js';
import type { Spelling } from '../model/edit.js';
import { Failure } from '../model/failure.js';
import type { Report } from '../model/report.js';
import type { Query } from './query.js';

/** The flags that pick the cluster or the identity, and so belong in a fix's commands. Never a token or a password. */
const PASSED_ON = [
  'kubeconfig',
  'context',
  'cluster',
  'user',
  'kuberc',
  'server',
  'proxy-url',
  'certificate-authority',
  'client-certificate',
  'client-key',
  'insecure-skip-tls-verify',
  'tls-server-name',
  'as',
  'as-uid',
  'as-group',
  'as-user-extra',
] as const;

const withoutPassword = (url: string): string => url.replace(/^([a-z]+:\/\/)?[^/]*@/i, '$1');

export function connectionArgs(flags: ConnectionFlags): string[] {
  return PASSED_ON.flatMap((name) =>
    [flags[name]].flat().flatMap((value) => {
      if (value === undefined || value === '') return [];
      if (typeof value === 'boolean') return `--${name}=${String(value)}`;
      return [`--${name}`, name === 'server' || name === 'proxy-url' ? withoutPassword(value) : value];
    }),
  );
}

const picksCluster = ({ context, cluster, server }: ConnectionFlags): boolean =>
  [context, cluster, server].some(Boolean);

/** An answer that outlives the shell names the context that it is `of`, unless the user's own flags pick the cluster. */
export function spellingFor({ connection, dumps, outlivesShell }: Query, of?: string): Spelling {
  const own = connectionArgs(connection);
  if (picksCluster({ ...connection, context: undefined })) return { connectionArgs: own };
  if (connection.context) return { connectionArgs: own, context: connection.context };
  return { connectionArgs: of && (dumps.length > 0 || outlivesShell) ? ['--context', of, ...own] : own };
}

const hasCommands = ({ pods, plan, drain, audit }: Report): boolean =>
  drain !== undefined ||
  [
    ...pods.flatMap(({ fixes, scaleUps = [], focus }) => [...fixes, ...scaleUps, ...(focus?.fixes ?? [])]),
    ...(plan?.steps ?? []),
    ...(audit?.losses.flatMap(({ remedies = [] }) => remedies) ?? []),
  ].some(({ commands }) => commands.length > 0);

function aimNote({ context: saved }: Report, { connection }: Query): string | undefined {
  if (!saved)
    return picksCluster(connection)
      ? undefined
      : 'The dump names no cluster, so these commands use your current context; --context picks another.';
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
