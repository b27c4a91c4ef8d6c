// What ends a run before anything is tried.
import { isDeepStrictEqual } from 'node:util';
import { groupBy, unique } from '../../model/collections.js';
import { Failure } from '../../model/failure.js';
import { groupOf, isKind, KINDS } from '../../model/kinds.js';
import { textAt } from '../../model/kube/values.js';
import { count } from '../../model/prose.js';
import { RENDER_FIRST } from '../files/wrong-input.js';
import { spellPath } from '../objects/validate.js';
import { BUNDLED_VERSION, type Catalogue } from './catalogue.js';
import { fieldAt, type Fault } from './fault.js';
import { describe, type Manifest } from './read.js';
import { makesPods, standInFor } from './stand-ins.js';

const MOST_FAULTS_SHOWN = 20;

/** Names every field for which the API server would refuse an object. */
export function refuseFaults(manifests: readonly Manifest[], catalogue: Catalogue): void {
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
export function distinct(manifests: readonly Manifest[], namespace: string): { kept: Manifest[]; notes: string[] } {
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
