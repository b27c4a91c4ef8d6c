// Answers for manifests that are not applied yet. They are one release, and are judged together.
import type { Source } from '../../cluster/source.js';
import { NOT_TRIED_CAUSES } from '../../explain/explanation.js';
import { own, unique } from '../../model/collections.js';
import { Failure } from '../../model/failure.js';
import { namespaceOf, type KubeObject } from '../../model/kinds.js';
import { listOf } from '../../model/prose.js';
import type { Need } from '../../model/reads.js';
import type { Release, Untried } from '../../model/release.js';
import type { PodReport } from '../../model/report.js';
import type { Snapshot } from '../../model/snapshot.js';
import { POD_SECURITY_ENFORCE } from '../../model/well-known-labels.js';
import { deployAll } from '../../simulate/what-if.js';
import type { Answer } from '../answer.js';
import { ownerNeeds, replayNeeds } from '../needs.js';
import { analyse, type Scope } from '../query.js';
import { Reader } from '../reader.js';
import { prepare, type Survey } from '../survey.js';
import { answerDeployed, sketchOf, whatIfNeeds } from '../what-if.js';
import {
  autoscaled,
  dependencyNeeds,
  immutableChanges,
  isDeployable,
  withDependencies,
  withPredecessors,
} from './dependencies.js';
import { effectsOf, victimsOf } from './displaced-workloads.js';

type Untold = Pick<PodReport, 'kind' | 'namespace' | 'name' | 'verdict' | 'summary'>;

function withoutTrial(entry: Untold): Answer {
  const finding = NOT_TRIED_CAUSES.NotTried({ headline: entry.summary, culprit: entry.summary });
  const causes = [{ code: finding.code, message: entry.summary }];
  const waitHelps = entry.verdict === 'blocked' ? false : null;
  return { report: { ...entry, waitHelps, causes, fixes: [] }, findings: [finding] };
}

const untriedAnswer = ({ place, reason, ...identity }: Untried): Answer =>
  withoutTrial({ ...identity, verdict: 'unknown', summary: `${place}: ${reason}` });

function refusedUpdate(object: KubeObject, snapshot: Snapshot): Answer[] {
  const fields = immutableChanges(object, snapshot);
  if (fields.length === 0) return [];
  const identity = { kind: object.kind, namespace: namespaceOf(object), name: object.metadata.name };
  const summary = `the API server would refuse it, since the ${listOf(fields)} of a live ${object.kind} cannot be changed`;
  return [withoutTrial({ ...identity, verdict: 'blocked', summary })];
}

/** The server takes the workload with a warning, and then refuses each of its pods. */
function refusedPods(object: KubeObject, release: Release, snapshot: Snapshot): Answer[] {
  const namespace = namespaceOf(object);
  const written = release.objects.find(({ kind, metadata }) => kind === 'Namespace' && metadata.name === namespace);
  const labels = { ...snapshot.get('Namespace', namespace)?.metadata.labels, ...written?.metadata.labels };
  const level = own(labels, POD_SECURITY_ENFORCE);
  const violations = level === 'baseline' || level === 'restricted' ? release.podSecurity.get(object)?.[level] : [];
  if (!violations?.length) return [];
  const summary = `namespace ${namespace} enforces the Pod Security level ${level ?? ''}, which forbids ${listOf(unique(violations), 4)}`;
  const identity = { kind: object.kind, namespace, name: object.metadata.name };
  return [withoutTrial({ ...identity, verdict: 'blocked', summary })];
}

function missingNamespaceNotes({ objects }: Release, snapshot: Snapshot): string[] {
  const isMissing = (name: string): boolean =>
    snapshot.knows('Namespace', undefined, name) &&
    !snapshot.get('Namespace', name) &&
    !objects.some(({ kind, metadata }) => kind === 'Namespace' && metadata.name === name);
  return unique(objects.filter(isDeployable).map(namespaceOf))
    .filter(isMissing)
    .map((name) => `Namespace ${name} does not exist, and must be created first.`);
}

function requireWorkload({ objects, untried }: Release): void {
  if (objects.some(isDeployable) || untried.length > 0) return;
  throw new Failure(
    'The input to -f holds no pod or workload.',
    'Give a Pod, Deployment, StatefulSet, DaemonSet, ReplicaSet, Job or CronJob.',
  );
}

function schemaNotes({ bundledSchema }: Release, { facts }: Snapshot): string[] {
  const minor = /\d+\.\d+/.exec(facts.serverVersion ?? '')?.[0];
  if (!bundledSchema || !minor || minor === bundledSchema) return [];
  return [`Fields were checked against Kubernetes ${bundledSchema}. The cluster's ${minor} may lack some of them.`];
}

export async function surveyRelease(release: Release, scope: Scope, source: Source): Promise<Survey> {
  requireWorkload(release);
  const reader = new Reader(source, scope);
  const ownNeeds = (snapshot: Snapshot): Need[] =>
    release.objects.flatMap((object) =>
      isDeployable(object) ? whatIfNeeds(object, snapshot) : dependencyNeeds(object, snapshot),
    );
  const basis = await reader.settle(ownNeeds);
  const refused = new Map(
    release.objects.map((object) => [
      object,
      [...refusedUpdate(object, basis), ...refusedPods(object, release, basis)].slice(0, 1),
    ]),
  );
  const objects = release.objects.filter((object) => !refused.get(object)?.length);
  const subjects = objects.filter(isDeployable);
  await prepare(subjects.map(sketchOf), scope, withDependencies(objects, basis));

  const deployOn = (snapshot: Snapshot) =>
    analyse(scope, 'Replaying the manifests', () => {
      const start = withDependencies(objects, withPredecessors(release, snapshot));
      return {
        start,
        deployed: deployAll(
          subjects.map((subject) => autoscaled(subject, release, start)),
          start,
        ),
      };
    });
  // Whom the release preempts shows only in a replay. Their controllers then decide what becomes of them.
  const first = await deployOn(basis);
  const victims = victimsOf(first.deployed);
  const victimNeeds = (snapshot: Snapshot): Need[] =>
    victims.flatMap((pod) => [...ownerNeeds(pod, snapshot), ...replayNeeds(pod, snapshot)]);
  const snapshot = victims.length > 0 ? await reader.settle(victimNeeds) : basis;
  const { start, deployed } = victims.length > 0 ? await deployOn(snapshot) : first;

  const writtenKinds = subjects.map((subject) => (subject.kind === 'Pod' ? undefined : release.writtenAs.get(subject)));
  const answered = await analyse(scope, 'Searching for causes and fixes', () => answerDeployed(deployed, start, scope));
  const tried = answered.map(({ report, ...facts }, at) => ({
    report: { ...report, kind: writtenKinds[at] ?? report.kind },
    ...facts,
  }));
  const { displaces, notes } = effectsOf(deployed, start);
  return {
    snapshot,
    needs: ownNeeds(snapshot),
    answers: [...tried, ...[...refused.values()].flat(), ...release.untried.map(untriedAnswer)],
    displaces,
    notes: [...notes, ...release.notes, ...missingNamespaceNotes(release, snapshot), ...schemaNotes(release, snapshot)],
  };
}
