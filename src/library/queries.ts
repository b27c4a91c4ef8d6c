// Checks a caller's options, and parses the names and selectors in them.
import { Readable } from 'node:stream';
import type { ConnectionFlags, DrainTarget, Hooks, Query } from '../diagnose/query.js';
import { parseSelector, parseTargets } from '../diagnose/targets.js';
import { UsageFailure } from '../model/failure.js';
import type { DiagnoseOptions, ForecastDrainOptions, ReadOptions, TryManifestsOptions } from './options.js';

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

const NAMESPACE_NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;

const nodeNameOf = (text: string): string => text.replace(/^(no|nodes?)\//, '');

/** No node's name has any of these signs. */
const drainTargetOf = (text: string): DrainTarget =>
  (/[=!(<>]/.test(text) ? parseSelector(text, '--drain') : undefined) ?? nodeNameOf(text.trim());

function baseQuery(
  { connection = {}, from = [], save, shown, outlivesShell }: ReadOptions,
  manifests: readonly string[] = [],
): Query {
  const { namespace = 'default' } = connection;
  if ([...manifests, ...from].filter((path) => path === '-').length > 1)
    throw new UsageFailure('Standard input can be read only once.', 'Give a file in place of one "-".');
  if (save === '-')
    throw new UsageFailure('--save needs a file: the report goes to standard output.', 'Try --save cluster.json.');
  if (!NAMESPACE_NAME.test(namespace))
    throw new UsageFailure(
      `"${namespace}" is not a valid namespace.`,
      'It has only lower-case letters, digits and dashes.',
    );
  const spelling = { connectionArgs: connectionArgs(connection) };
  return {
    targets: [],
    allNamespaces: false,
    drain: [],
    manifests,
    kustomizations: [],
    dumps: from,
    save,
    connection,
    spelling,
    shown,
    outlivesShell,
  };
}

export function diagnosisQuery(options: DiagnoseOptions): Query {
  const { names = [], allNamespaces = false, selector, node, noLogs } = options;
  if (names.length > 0 && allNamespaces)
    throw new UsageFailure('A name cannot be looked up with -A.', 'Give its namespace with -n.');
  if (names.length > 0 && selector)
    throw new UsageFailure('Names and --selector cannot be combined.', 'Give one or the other.');
  return {
    ...baseQuery(options),
    targets: parseTargets(names),
    allNamespaces,
    noLogs,
    selector: parseSelector(selector),
    node: node && nodeNameOf(node),
  };
}

export function drainQuery(options: ForecastDrainOptions): Query {
  const { nodes } = options;
  if (nodes.length === 0 || nodes.some((text) => !text.trim()))
    throw new UsageFailure('--drain needs a node or a selector.', 'Try --drain pool=old.');
  return { ...baseQuery(options), drain: nodes.map(drainTargetOf) };
}

export function manifestsQuery(options: TryManifestsOptions): Query {
  const { files = [], kustomizations = [], node } = options;
  if (files.length + kustomizations.length === 0)
    throw new UsageFailure('There are no manifests to try.', 'Give files or kustomizations.');
  return { ...baseQuery(options, files), kustomizations, node: node && nodeNameOf(node) };
}

export const hooksOf = ({ input = '', signal, terminal }: ReadOptions): Hooks => ({
  stdin: () => Readable.from([input]),
  ...terminal,
  signal,
});
