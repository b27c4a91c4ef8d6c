import { groupBy, unique } from '../model/collections.js';
import { qualifiedName } from '../model/kinds.js';
import type { Pod } from '../model/kube/index.js';
import { conditionOf, controllerOf, isTerminating } from '../model/pods.js';
import type { Fix } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Situation } from '../explain/finding.js';
import { answerSituation, awaitsNode, identityOf, situationOf, type Answer, type AnswerOptions } from './answer.js';

/** Up to this many pods, each gets fixes in its own name. Beyond it, the search would take too long. */
const MOST_PODS_WITH_OWN_FIXES = 20;

const hasOwnClaims = ({ spec }: Pod): boolean =>
  (spec.volumes ?? []).some((volume) => volume.ephemeral) ||
  (spec.resourceClaims ?? []).some((claim) => claim.resourceClaimTemplateName);

/** Equal for pods that get the same answer. */
function likenessOf(pod: Pod, snapshot: Snapshot): string {
  if (!awaitsNode(pod) || hasOwnClaims(pod)) return qualifiedName(pod);
  const { namespace, labels, annotations } = pod.metadata;
  // The service account's token volume has a random name, and no source that scheduling looks at.
  const volumes = pod.spec.volumes?.filter((volume) => Object.keys(volume).length > 1);
  const events = unique(snapshot.eventsAbout(pod).map((event) => event.reason)).sort();
  const status = [conditionOf(pod, 'PodScheduled')?.reason, pod.status?.nominatedNodeName, isTerminating(pod)];
  return JSON.stringify([namespace, controllerOf(pod), labels, annotations, { ...pod.spec, volumes }, events, status]);
}

/** Whether the pod's name stands as a whole word anywhere in the value. */
const mentions = (value: unknown, { metadata }: Pod): boolean =>
  JSON.stringify(value)
    .split(/[^\w.-]+/)
    .some((word) => word === metadata.name || word === `${metadata.name}.`);

const wordsOf = (fix: Fix): unknown => ({ ...fix, opens: [] });

function answerSet([first, ...others]: [Pod, ...Pod[]], snapshot: Snapshot, options: AnswerOptions, few: boolean) {
  const situation = situationOf(first, snapshot);
  const model = answerSituation(situation, options);
  if (others.length === 0) return [model];

  const { summary, causes, fixes, focus } = model.report;
  const impersonal = (all: Fix[]): Fix[] => all.filter((fix) => !mentions(wordsOf(fix), first));
  const shared = { fixes: impersonal(fixes), focus: focus && { ...focus, fixes: impersonal(focus.fixes) } };
  const answerAgain = few && mentions([summary, causes, fixes.map(wordsOf), focus], first);

  const copyFor = (pod: Pod): Answer => {
    const twin: Situation = { ...situation, pod };
    const { report, findings } = answerAgain
      ? answerSituation(twin, options)
      : { ...model, report: { ...model.report, ...identityOf(twin), ...shared, scheduler: undefined } };
    const withoutNodes = { nodes: undefined, nodeGroups: undefined, funnel: undefined };
    return { report: { ...report, ...withoutNodes, sameAs: qualifiedName(first) }, findings };
  };
  return [model, ...others.map(copyFor)];
}

/** Replays pods that are alike once. The later ones refer to the first, and get no fix that names it. */
export function answerPods(pods: readonly Pod[], snapshot: Snapshot, options: AnswerOptions): Answer[] {
  const few = pods.length <= MOST_PODS_WITH_OWN_FIXES;
  const sets = groupBy(pods, (pod) => likenessOf(pod, snapshot));
  return [...sets.values()].flatMap((set) => answerSet(set, snapshot, options, few));
}
