// Manifests that are yet to be applied: read as kubectl reads them, and checked as the API server checks them.
import { isDeepStrictEqual } from 'node:util';
import { groupBy, isDefined, unique } from '../../model/collections.js';
import { isCustomGroup } from '../../model/custom-resources.js';
import { directly, Failure, type Interruptibly } from '../../model/failure.js';
import { groupOf, isKind, isWorkloadKind, KINDS, type KubeObject } from '../../model/kinds.js';
import type { Workload } from '../../model/kube/index.js';
import { textAt, valueAt } from '../../model/kube/values.js';
import { count, listOf } from '../../model/prose.js';
import type { PodSecurityViolations, Release, Untried } from '../../model/release.js';
import { inNamespace, withApiDefaults } from '../files/hand-written.js';
import { listInputs, type Bytes } from '../files/inputs.js';
import { RENDER_FIRST } from '../files/mistakes.js';
import type { RawObject } from '../files/walk.js';
import { InvalidField, project, spellPath } from '../objects/project.js';
import type { Source } from '../source.js';
import { BUNDLED_VERSION, Catalogue } from './catalogue.js';
import { fieldAt, type Fault } from './faults.js';
import { podSecurityViolations } from './pod-security.js';
import { describe, kustomized, nameOf, readManifests, type Manifest } from './read.js';
import { makesPods, standInFor } from './stand-ins.js';

const MOST_FAULTS_SHOWN = 20;

/** Names every field for which the API server would refuse an object. */
function refuseFaults(manifests: readonly Manifest[], catalogue: Catalogue): void {
  const faultsOf = ({ object }: Manifest): Fault[] => {
    const [own, standIn] = [catalogue.faultsOf(object), standInFor(object)];
    return own.length === 0 && standIn ? catalogue.faultsOf(standIn) : own;
  };
  const found = manifests.flatMap((manifest) => faultsOf(manifest).map((fault) => ({ manifest, ...fault })));
  const [first, ...others] = unique(
    found.map(
      ({ manifest, path, problem }) =>
        `${manifest.placeOf(path)}: ${describe(manifest.object)}: ${spellPath(path)} ${problem}`,
    ),
  );
  if (first === undefined) return;
  const written = found
    .map(({ manifest, path }) => fieldAt(manifest.object, path))
    .filter((value) => typeof value === 'string');
  const lines = [
    ...others.slice(0, MOST_FAULTS_SHOWN - 1).map((line) => `error: ${line}`),
    others.length >= MOST_FAULTS_SHOWN && `And ${count(others.length + 1 - MOST_FAULTS_SHOWN, 'more fault')}.`,
    written.some((text) => text.includes('{{')) && `A template was not rendered. ${RENDER_FIRST}`,
    written.some((text) => /\$[{(A-Z]/.test(text)) &&
      'A variable was not filled in. Render the file first, as with envsubst.',
    `Nothing was tried. The schema is ${catalogue.isServers ? "the cluster's own" : `that of Kubernetes ${BUNDLED_VERSION}`}.`,
  ];
  throw new Failure(first, lines.filter(Boolean).join('\n'));
}

/** Copies that are equal are one object. Of those that differ, which one counts depends on how they are applied. */
function distinct(manifests: readonly Manifest[], namespace: string): { kept: Manifest[]; notes: string[] } {
  const identity = ({ object, apiVersion }: Manifest): string => {
    const isClusterWide = isKind(object.kind) && !KINDS[object.kind].namespaced;
    const home = isClusterWide ? '' : textAt(object, 'metadata', 'namespace') || namespace;
    return [groupOf(apiVersion), home, describe(object)].join('/');
  };
  const notes: string[] = [];
  const kept = [...groupBy(manifests, identity).values()].map(([first, ...copies]) => {
    const other = copies.findLast(({ object }) => !isDeepStrictEqual(object, first.object));
    if (!other) return first;
    const twice = `${other.placeOf([])}: ${describe(other.object)} is defined twice, and replaces the one at ${first.placeOf([])}`;
    if (isKind(first.object.kind) || makesPods(first.object))
      throw new Failure(twice, 'Keep one. If it is a patch, build the folder with -k, which runs kubectl kustomize.');
    notes.push(`${twice}.`);
    return other;
  });
  return { kept, notes };
}

interface ReleaseInputs {
  manifests: readonly string[];
  kustomizations: readonly string[];
  stdin: Bytes;
  signal?: AbortSignal;
  interruptibly?: Interruptibly;
  /** For the objects that name none. */
  namespace: string;
}

function whyUnknown({ object, apiVersion }: Manifest, catalogue: Catalogue): string {
  const nearest = catalogue.nearestTo(object);
  const lacks = `${catalogue.isServers ? 'the cluster' : `Kubernetes ${BUNDLED_VERSION}`} has no kind ${object.kind} in ${apiVersion}`;
  if (nearest) return `${lacks}; did you mean ${nearest}?`;
  return isCustomGroup(groupOf(apiVersion)) ? `${lacks}, and no CustomResourceDefinition here adds it` : lacks;
}

function modelOf(manifest: Manifest, object: RawObject, namespace: string): KubeObject | undefined {
  // A manifest that was exported from a cluster still has that cluster's identity and status.
  const metadata = { ...(object.metadata as object), uid: null, resourceVersion: null, creationTimestamp: null };
  try {
    const projected = project({ ...object, metadata, ...(object.kind !== 'Node' && { status: null }) }, 'whole');
    return projected && withApiDefaults(inNamespace(projected, namespace));
  } catch (error) {
    if (!(error instanceof InvalidField)) throw error;
    throw new Failure(`${manifest.placeOf(error.path)}: ${error.message}`);
  }
}

const scales = (autoscaler: RawObject, object: RawObject): boolean =>
  textAt(autoscaler, 'spec', 'scaleTargetRef', 'kind') === object.kind &&
  textAt(autoscaler, 'spec', 'scaleTargetRef', 'name') === nameOf(object);

function releaseOf(manifests: readonly Manifest[], catalogue: Catalogue, namespace: string): Release {
  const objects: KubeObject[] = [];
  const writtenAs = new Map<Workload, string>();
  const minReplicas = new Map<KubeObject, number>();
  const podSecurity = new Map<KubeObject, PodSecurityViolations>();
  const autoscalers = manifests.map(({ object }) => object).filter(({ kind }) => kind === 'HorizontalPodAutoscaler');
  const homeOf = (object: RawObject): string => textAt(object, 'metadata', 'namespace') || namespace;
  const untried: Untried[] = [];
  const custom: string[] = [];
  for (const manifest of manifests) {
    const { object, apiVersion } = manifest;
    const leave = (reason: string): number =>
      untried.push({
        kind: object.kind,
        namespace: homeOf(object),
        name: nameOf(object),
        place: manifest.placeOf(['kind']),
        reason,
      });
    const [isUnknown, standIn] = [catalogue.lacks(object), standInFor(object)];
    const model = isUnknown ? undefined : modelOf(manifest, catalogue.asDecoded(standIn ?? object), namespace);
    if (model) {
      objects.push(model);
      if (model.kind === 'Pod' || isWorkloadKind(model.kind))
        podSecurity.set(model, podSecurityViolations(standIn ?? object));
      if (standIn) writtenAs.set(model as Workload, object.kind);
      const autoscaler = autoscalers.find((one) => homeOf(one) === homeOf(object) && scales(one, object));
      if (autoscaler) minReplicas.set(model, Number(valueAt(autoscaler, 'spec', 'minReplicas') ?? 1));
    } else if (isUnknown) leave(whyUnknown(manifest, catalogue));
    else if (makesPods(object)) leave(`how a ${object.kind} of ${apiVersion} makes its pods is not known`);
    else if (isCustomGroup(groupOf(apiVersion))) custom.push(object.kind);
  }
  const notes =
    custom.length > 0
      ? [`Any pods that an operator makes for ${listOf(unique(custom), 3, 'or')} objects are not counted.`]
      : [];
  return {
    objects,
    writtenAs,
    minReplicas,
    podSecurity,
    untried,
    notes,
    bundledSchema: catalogue.isServers ? undefined : BUNDLED_VERSION,
  };
}

/** Throws a `Failure` that names every field for which the API server would refuse an object. */
export async function openRelease(inputs: ReleaseInputs, source: Source): Promise<Release> {
  const files = await listInputs(inputs.manifests, inputs.stdin, inputs.signal);
  for (const folder of inputs.kustomizations) files.push(await kustomized(folder, inputs.signal));
  const { kept, notes } = distinct(await readManifests(files), inputs.namespace);
  const objects = kept.map(({ object }) => object);
  const standIns = objects.map(standInFor).filter(isDefined);
  const catalogue = (await Catalogue.for([...objects, ...standIns], source)).withDefinitionsIn(objects);
  const { interruptibly = directly } = inputs;
  const release = await interruptibly(() => {
    refuseFaults(kept, catalogue);
    return releaseOf(kept, catalogue, inputs.namespace);
  });
  return { ...release, notes: [...notes, ...release.notes] };
}
