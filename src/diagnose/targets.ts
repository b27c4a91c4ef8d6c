import { uniqueBy } from '../model/collections.js';
import { UsageFailure } from '../model/failure.js';
import { KINDS } from '../model/kinds.js';
import type { Workload } from '../model/kube/index.js';

export interface Target {
  kind: 'Pod' | Workload['kind'];
  name: string;
}

const SHORT_NAMES: readonly (readonly [Target['kind'], string])[] = [
  ['Pod', 'po'],
  ['Deployment', 'deploy'],
  ['StatefulSet', 'sts'],
  ['DaemonSet', 'ds'],
  ['ReplicaSet', 'rs'],
  ['Job', 'job'],
  ['CronJob', 'cj'],
];

const DNS_SUBDOMAIN = /^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/i;

/** The kind behind any of kubectl's spellings: `deploy`, `Deployment`, `deployments.apps`, `deployments.v1.apps`. */
export function kindNamed(type: string): Target['kind'] | undefined {
  const [name, ...rest] = type.toLowerCase().split('.');
  return SHORT_NAMES.find(([kind, short]) => {
    const { resource, group, versions } = KINDS[kind];
    return (
      [short, kind.toLowerCase(), resource].some((spelling) => spelling === name) &&
      ['', group, `${versions[0]}.${group}`].includes(rest.join('.'))
    );
  })?.[0];
}

function parseTarget(word: string, defaultKind: Target['kind']): Target {
  const slash = word.indexOf('/');
  const [type, name] = [word.slice(0, Math.max(0, slash)), word.slice(slash + 1)];
  const kind = slash < 0 ? defaultKind : kindNamed(type);
  if (!kind) {
    throw new UsageFailure(
      `"${type}" in "${word}" is not a kind of pod or workload.`,
      'Use pod, deploy, sts, ds, rs, job or cronjob. A namespace goes after -n.',
    );
  }
  if (!DNS_SUBDOMAIN.test(name)) {
    throw new UsageFailure(`"${name}" is not a valid name for a ${kind}.`, 'Give NAME or TYPE/NAME.');
  }
  return { kind, name };
}

/** Takes `NAME...`, `TYPE/NAME...` and, as kubectl does, `TYPE NAME...`. */
export function parseTargets(words: readonly string[]): Target[] {
  const [first = '', ...rest] = words;
  const kind = rest.length > 0 && !rest.some((word) => word.includes('/')) ? kindNamed(first) : undefined;
  const targets = (kind ? rest : words).map((word) => parseTarget(word, kind ?? 'Pod'));
  return uniqueBy(targets, (target) => `${target.kind}/${target.name}`);
}
