import type { ConnectionFlags } from '../cluster/connection/flags.js';
import type { SourceHooks } from '../cluster/source.js';
import { uniqueBy } from '../model/collections.js';
import type { Spelling } from '../model/edit.js';
import { directly, UsageFailure, type Failure } from '../model/failure.js';
import { KINDS, WORKLOAD_KINDS } from '../model/kinds.js';
import type { Labels, Requirement, Workload } from '../model/kube/index.js';
import { meetsLabels } from '../model/selectors.js';

export interface BuiltInTarget {
  kind: 'Pod' | Workload['kind'];
  name: string;
}

/** An operator's object, which stands for the workloads and pods below it. Only the cluster can say if `type` exists. */
export interface CustomTarget {
  kind: 'CustomResource';
  type: string;
  name: string;
}

export type Target = BuiltInTarget | CustomTarget;

export const isCustom = (target: Target): target is CustomTarget => target.kind === 'CustomResource';

export const targetKey = (target: Target): string => `${isCustom(target) ? target.type : target.kind}/${target.name}`;

/** kubectl would take these for Kubernetes' own kinds, none of which makes pods. */
const OTHER_BUILT_IN =
  /^(svc|cm|no|ns|pvc?|sa|sc|ing|ep|ev|hpa|pdb|(service|secret|configmap|node|namespace|persistentvolume(claim)?|serviceaccount|event|endpoint)s?|(ingress|storageclass)(es)?)$/i;

export const unknownType = (type: string, word: string): UsageFailure =>
  new UsageFailure(
    `"${type}" in "${word}" is not a kind of pod, workload or custom resource.`,
    "Use pod, deploy, sts, ds, rs, rc, job, cronjob or an operator's kind. A namespace goes after -n.",
  );

const DNS_SUBDOMAIN = /^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/i;

/** The kind behind any of kubectl's spellings: `deploy`, `Deployment`, `deployments.apps`, `deployments.v1.apps`. */
export function kindNamed(type: string): BuiltInTarget['kind'] | undefined {
  const [name, ...rest] = type.toLowerCase().split('.');
  return (['Pod', ...WORKLOAD_KINDS] as const).find((kind) => {
    const { resource, shortName = resource, group, versions } = KINDS[kind];
    const isNamed = [shortName, kind.toLowerCase(), resource].some((spelling) => spelling === name);
    return isNamed && ['', group, `${versions[0]}.${group}`].includes(rest.join('.'));
  });
}

function parseTarget(word: string, defaultKind: BuiltInTarget['kind']): Target {
  const slash = word.indexOf('/');
  const [type, name] = [word.slice(0, Math.max(0, slash)), word.slice(slash + 1)];
  const kind = slash < 0 ? defaultKind : kindNamed(type);
  if (!kind && (!DNS_SUBDOMAIN.test(type) || OTHER_BUILT_IN.test(type))) throw unknownType(type, word);
  if (!DNS_SUBDOMAIN.test(name)) {
    throw new UsageFailure(`"${name}" is not a valid name for a ${kind ?? type}.`, 'Give NAME or TYPE/NAME.');
  }
  return kind ? { kind, name } : { kind: 'CustomResource', type, name };
}

/** Takes `NAME...`, `TYPE/NAME...` and, as kubectl does, `TYPE NAME...`. */
export function parseTargets(words: readonly string[]): Target[] {
  const [first = '', ...rest] = words;
  const kind = rest.length > 0 && !rest.some((word) => word.includes('/')) ? kindNamed(first) : undefined;
  const targets = (kind ? rest : words).map((word) => parseTarget(word, kind ?? 'Pod'));
  return uniqueBy(targets, targetKey);
}

const KEY = String.raw`([A-Za-z0-9][\w./-]*)`;
const PRESENCE = new RegExp(String.raw`^(!?)\s*${KEY}$`);
const COMPARISON = new RegExp(String.raw`^${KEY}\s*(==|!=|=|>|<)\s*([\w.-]*)$`);
const SET = new RegExp(String.raw`^${KEY}\s+(in|notin)\s*\(([\w.\s,-]*)\)$`);
const COMMA_OUTSIDE_BRACKETS = /,(?![^(]*\))/;

const OPERATORS: Readonly<Record<string, string>> = { '!=': 'NotIn', notin: 'NotIn', '>': 'Gt', '<': 'Lt' };

function parseRequirement(text: string, flag: string): Requirement {
  const [, negated, onlyKey] = PRESENCE.exec(text) ?? [];
  if (onlyKey) return { key: onlyKey, operator: negated ? 'DoesNotExist' : 'Exists' };
  const [, key, sign = '', values = ''] = COMPARISON.exec(text) ?? SET.exec(text) ?? [];
  if (!key) {
    throw new UsageFailure(
      `"${text}" is not a label requirement.`,
      `Write ${flag} as for kubectl, such as 'app=web,tier in (api,batch),!canary'.`,
    );
  }
  return { key, operator: OPERATORS[sign] ?? 'In', values: values.split(',').map((value) => value.trim()) };
}

/** kubectl's label selector syntax. An empty selector selects everything. */
export function parseSelector(text: string | undefined, flag = '--selector'): PodSelector | undefined {
  if (!text?.trim()) return undefined;
  return { text, requirements: text.split(COMMA_OUTSIDE_BRACKETS).map((part) => parseRequirement(part.trim(), flag)) };
}

export const selects = (selector: PodSelector | undefined, labels: Labels | undefined): boolean =>
  (selector?.requirements ?? []).every((wanted) => meetsLabels(wanted, labels));

export interface PodSelector {
  /** As typed, for the API server. */
  text: string;
  requirements: readonly Requirement[];
}

/** A node's name, or a selector of nodes. */
export type DrainTarget = string | PodSelector;

/** What the user asks about, and where to look. */
export interface Query {
  /** Empty for every Pending pod in scope. */
  targets: readonly Target[];
  allNamespaces?: boolean;
  selector?: PodSelector;
  node?: string;
  /** The nodes whose drain is to be forecast. */
  drain?: readonly DrainTarget[];
  /** Ask what a restart, or the loss of a node or a zone, would cost the workloads in scope. */
  audit?: boolean;
  /** To be tried out together: paths of manifests, and folders for `kubectl kustomize`. */
  release?: { manifests: readonly string[]; kustomizations: readonly string[] };
  /** Paths of dumps to read in place of a cluster. */
  dumps: readonly string[];
  save?: string;
  noLogs?: boolean;
  connection: ConnectionFlags;
  /** The answer is for a ticket or a chat, where another context may be current. */
  outlivesShell?: boolean;
  /**
   * What will be shown, if not everything. A `summary` of many workloads has the sentence and the first fixes of each
   * cause. `updates` has each workload's sentence too.
   */
  shown?: 'summary' | 'updates' | 'allButNodes';
}

/** A query whose namespace is settled. */
export interface Scope extends Pick<Query, 'targets' | 'selector' | 'node' | 'shown' | 'noLogs'>, AnalysisHooks {
  /** Undefined for all namespaces. */
  namespace: string | undefined;
  spelling: Spelling;
}

/** How a run speaks to the terminal while it works. */
export interface Hooks extends SourceHooks {
  /** A function, because opening standard input takes time that most runs can spare. */
  stdin: () => AsyncIterable<Buffer | string>;
  /** Takes the failure of `--save`, which must not cost the user the report. */
  saveFailed?: (failure: Failure) => void;
}

export type AnalysisHooks = Pick<Hooks, 'progress' | 'interruptibly'>;

/** For every step that can hold the event loop for long. */
export async function analyse<T>(
  { progress, interruptibly = directly }: AnalysisHooks,
  doing: string | undefined,
  work: () => T,
): Promise<T> {
  if (doing !== undefined) progress?.(doing);
  return interruptibly(work);
}
