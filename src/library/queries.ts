import { Readable } from 'node:stream';
import { parseSelector, parseTargets, type DrainTarget, type Hooks, type Query } from '../diagnose/query.js';
import { UsageFailure } from '../model/failure.js';
import type { DiagnoseOptions, ForecastDrainOptions, ReadOptions, TryManifestsOptions } from './options.js';

const NAMESPACE_NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;

const nodeNameOf = (text: string): string => text.replace(/^(no|nodes?)\//, '');

/** No node's name has any of these signs. */
const drainTargetOf = (text: string): DrainTarget =>
  (/[=!(<>]/.test(text) ? parseSelector(text, '--drain') : undefined) ?? nodeNameOf(text.trim());

function baseQuery(
  { connection = {}, from = [], save, noLogs, shown, outlivesShell }: ReadOptions,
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
  return { targets: [], dumps: from, save, connection, noLogs, shown, outlivesShell };
}

export function diagnosisQuery(options: DiagnoseOptions): Query {
  const { names = [], allNamespaces, selector, node } = options;
  if (names.length > 0 && allNamespaces)
    throw new UsageFailure('A name cannot be looked up with -A.', 'Give its namespace with -n.');
  if (names.length > 0 && selector)
    throw new UsageFailure('Names and --selector cannot be combined.', 'Give one or the other.');
  const question = { targets: parseTargets(names), selector: parseSelector(selector), node: node && nodeNameOf(node) };
  return { ...baseQuery(options), ...question, allNamespaces };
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
  return {
    ...baseQuery(options, files),
    release: { manifests: files, kustomizations },
    node: node && nodeNameOf(node),
  };
}

export const hooksOf = ({ input = '', signal, terminal }: ReadOptions): Hooks => ({
  stdin: () => Readable.from([input]),
  ...terminal,
  signal,
});
