// Taking a change back with Helm.
import { dump } from 'js-yaml';
import { join } from 'shlex';
import type { Blamed } from '../../changes/index.js';
import { own, unique } from '../../model/collections.js';
import type { Proposal, Spelling } from '../../model/edit.js';
import { fieldOwnersOf, timeOf } from '../../model/history.js';
import type { Workload } from '../../model/kube/index.js';
import { listOf } from '../../model/prose.js';
import { ANNOTATION } from '../../model/well-known.js';
import { isHelms } from './sources.js';

const HELM_FLAGS: Readonly<Record<string, string>> = {
  '--kubeconfig': '--kubeconfig',
  '--context': '--kube-context',
  '--server': '--kube-apiserver',
  '--as': '--kube-as-user',
  '--as-group': '--kube-as-group',
  '--certificate-authority': '--kube-ca-file',
  '--tls-server-name': '--kube-tls-server-name',
  '--insecure-skip-tls-verify=true': '--kube-insecure-skip-tls-verify=true',
  '--insecure-skip-tls-verify=false': '--kube-insecure-skip-tls-verify=false',
};

/** kubectl's flags in Helm's words, and those that it has no word for. */
function helmFlags({ connectionArgs }: Spelling): { flags: string[]; lacking: string[] } {
  const [words, flags, lacking] = [[...connectionArgs], [] as string[], [] as string[]];
  for (let flag = words.shift(); flag !== undefined; flag = words.shift()) {
    const [translated, value] = [own(HELM_FLAGS, flag), words.splice(0, flag.includes('=') ? 0 : 1)];
    if (translated) flags.push(translated, ...value);
    // A kuberc picks neither the cluster nor the identity.
    else if (flag !== '--kuberc') lacking.push(flag);
  }
  return { flags, lacking: unique(lacking) };
}

/** For a template that Helm was the last to write. Its history is in Secrets, which are never read, so this is not proven. */
export function helmRollback(
  workload: Workload | undefined,
  change: Blamed | undefined,
  spelling: Spelling,
): Proposal | undefined {
  const isLastAtFault = change?.isOfLastRevision;
  if (!workload || isLastAtFault === undefined) return undefined;
  const { annotations, namespace = 'default' } = workload.metadata;
  const [release, home = namespace] = [annotations?.[ANNOTATION.helmRelease], annotations?.[ANNOTATION.helmNamespace]];
  const owners = fieldOwnersOf(workload, 'template');
  const helm = owners.find(({ manager }) => manager === 'helm');
  const wasChangedByHand = owners.some(({ time }) => !helm || (timeOf(time) ?? 0) > (timeOf(helm.time) ?? Infinity));
  if (release === undefined || release.startsWith('-') || !isHelms(workload) || wasChangedByHand) return undefined;
  const { flags, lacking } = helmFlags(spelling);
  const helmCall = (verb: string, ...rest: string[]): string =>
    join(['helm', verb, release, ...rest, '-n', home, ...flags]);
  const title = `roll back Helm release ${release}${isLastAtFault ? '' : ' by more than one upgrade'}`;
  const reach = isLastAtFault
    ? 'This takes back all of its last upgrade.'
    : 'A rollback to the last revision would keep the fault.';
  const fix = { title, kinds: ['helm'], cost: 0 };
  if (lacking.length > 0) {
    const how = `Run ${join(['helm', 'rollback', release])} in namespace ${home}, with a context for the same cluster and user. Helm has no ${listOf(lacking, Infinity, 'or')}, so this cannot be given as a command.`;
    return { ...fix, commands: [], notes: [how, reach] };
  }
  if (!isLastAtFault) {
    const next = `Give the revision from before that change: ${helmCall('rollback', 'REVISION')}`;
    return { ...fix, commands: [helmCall('history')], notes: [`${reach} ${next}`] };
  }
  const earlier = `If an earlier one is at fault, add the revision before that, from: ${helmCall('history')}`;
  return { ...fix, commands: [helmCall('rollback')], notes: [`${reach} ${earlier}`, 'Running it again undoes it.'] };
}
