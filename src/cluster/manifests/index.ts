// Manifests that are yet to be applied: read as kubectl reads them, and checked as the API server checks them.
import { isDeepStrictEqual } from 'node:util';
import { groupBy, unique } from '../../model/collections.js';
import { directly, Failure } from '../../model/failure.js';
import { isKind, KINDS } from '../../model/kinds.js';
import { spellPath } from '../../model/kube/values.js';
import { count } from '../../model/prose.js';
import type { Release } from '../../model/release.js';
import { listInputs, type Bytes } from '../files/inputs.js';
import { RENDER_FIRST } from '../files/mistakes.js';
import { apiGroupOf } from '../files/walk.js';
import type { Source, SourceHooks } from '../source.js';
import { BUNDLED_VERSION, Catalogue } from './catalogue.js';
import { fieldAt } from './faults.js';
import { kustomized, readManifests, type Manifest } from './read.js';
import { releaseOf } from './release.js';
import { makesPods } from './stand-ins.js';

const MOST_FAULTS_SHOWN = 20;

/** Names every field for which the API server would refuse an object. */
function refuseFaults(manifests: readonly Manifest[], catalogue: Catalogue): void {
  const found = manifests.flatMap(({ object, standIn, title, placeOf }) => {
    const asWritten = catalogue.faultsOf(object);
    return (asWritten.length === 0 && standIn ? catalogue.faultsOf(standIn) : asWritten).map(({ path, problem }) => ({
      line: `${placeOf(path)}: ${title}: ${spellPath(path)} ${problem}`,
      value: fieldAt(object, path),
    }));
  });
  const [first, ...others] = unique(found.map(({ line }) => line));
  if (first === undefined) return;
  const written = found.map(({ value }) => value).filter((value) => typeof value === 'string');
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
function distinct(manifests: readonly Manifest[]): { kept: Manifest[]; notes: string[] } {
  const identity = ({ object, kind, namespace, title }: Manifest): string =>
    [apiGroupOf(object), isKind(kind) && !KINDS[kind].namespaced ? '' : namespace, title].join('/');
  const notes: string[] = [];
  const kept = [...groupBy(manifests, identity).values()].map(([first, ...copies]) => {
    const other = copies.findLast(({ object }) => !isDeepStrictEqual(object, first.object));
    if (!other) return first;
    const twice = `${other.placeOf([])}: ${other.title} is defined twice, and replaces the one at ${first.placeOf([])}`;
    const isNameOnly = ['ConfigMap', 'ServiceAccount'].includes(first.kind);
    if ((isKind(first.kind) && !isNameOnly) || makesPods(first.object))
      throw new Failure(twice, 'Keep one. If it is a patch, build the folder with -k, which runs kubectl kustomize.');
    notes.push(`${twice}.`);
    return other;
  });
  return { kept, notes };
}

interface ReleaseInputs extends SourceHooks {
  manifests: readonly string[];
  kustomizations: readonly string[];
  stdin: Bytes;
  /** For the objects that name none. */
  namespace: string;
}

/** Throws a `Failure` that names every field for which the API server would refuse an object. */
export async function openRelease(inputs: ReleaseInputs, source: Source): Promise<Release> {
  const files = await listInputs(inputs.manifests, inputs.stdin, inputs.signal);
  for (const folder of inputs.kustomizations) files.push(await kustomized(folder, inputs.signal));
  const { kept, notes } = distinct(await readManifests(files, inputs.namespace));
  const objects = kept.flatMap(({ object, standIn }) => (standIn ? [object, standIn] : object));
  const catalogue = await Catalogue.for(objects, source);
  return (inputs.interruptibly ?? directly)(() => {
    refuseFaults(kept, catalogue);
    return { ...releaseOf(kept, catalogue), notes };
  });
}
