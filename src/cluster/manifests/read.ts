// Reads manifests as kubectl would, and refuses text that is not ready to be applied.
import { basename, dirname } from 'node:path';
import { execFile } from 'node:child_process';
import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { textAt, valueAt, type Path } from '../../model/collections.js';
import { maskCredentials } from '../../model/credentials.js';
import { Failure } from '../../model/failure.js';
import { withName } from '../files/contents.js';
import { causeOf, type Input } from '../files/inputs.js';
import { lineOf, RENDER_FIRST } from '../files/mistakes.js';
import { apiGroupOf, walk, type Item, type RawObject } from '../files/walk.js';
import { AS_KUBECTL } from '../files/yaml.js';
import { BrokenText, lineAtOffset } from '../objects/text-cursor.js';
import { standInFor } from './stand-ins.js';

export interface Manifest {
  object: RawObject;
  standIn?: RawObject;
  kind: string;
  namespace: string;
  name: string;
  /** Its kind and name. */
  title: string;
  /** The file and the line of a field. */
  placeOf: (path: Path) => string;
}

/** To YAML, `{{ x }}` is a mapping whose key is a mapping. */
const TEMPLATE_KEY = '"[object Object]":';

const useKustomize = (file: string, folder: string): Failure =>
  new Failure(
    `${file} is a kustomization: its patches and settings mean nothing until it is built`,
    `Use -k ${folder}, which runs kubectl kustomize.`,
  );

function refuseSources(input: Input): void {
  if (/^kustomization\.ya?ml$/.test(basename(input.name))) throw useKustomize(input.name, dirname(input.name));
  if (basename(input.name) === 'Chart.yaml') throw new Failure(`${dirname(input.name)} is a Helm chart`, RENDER_FIRST);
}

function refuseUnrendered({ value, source }: Item): void {
  if (!source.text.includes('{{') || !JSON.stringify(value).includes(TEMPLATE_KEY)) return;
  const at = Math.max(0, source.text.search(/^[^#"'\n]*\{\{/m));
  throw new BrokenText(lineAtOffset(source, at), 'this template was not rendered', RENDER_FIRST);
}

/** Since the last of two equal keys wins, kubectl would apply the second object and drop the first without a word. */
function refuseJoined({ source }: Item): void {
  const [kinds, bodies] = [/^kind:/gm, /^(metadata|items):/gm].map((key) => [...source.text.matchAll(key)]);
  const second = kinds?.[1];
  if (!second || (bodies ?? []).filter((match) => match[1] === bodies?.[0]?.[1]).length < 2) return;
  throw new BrokenText(
    lineAtOffset(source, second.index),
    'this is a second object in one document, and kubectl would apply only the last',
    'Put a line of --- between them.',
  );
}

/** `fallback` is the namespace of the objects that name none. */
export async function readManifests(inputs: readonly Input[], fallback: string): Promise<Manifest[]> {
  inputs.forEach(refuseSources);
  const manifests: Manifest[] = [];
  const generatedNames = new Map<string, number>();
  for (const input of inputs)
    // No file is passed over unread: a workload in it would go untried.
    await walk({ ...input, isFound: false }, AS_KUBECTL, {
      read(item) {
        const { value, source, path } = item;
        if (apiGroupOf(value) === 'kustomize.config.k8s.io') throw useKustomize('this', 'FOLDER');
        refuseUnrendered(item);
        if (path.length === 0 || path.at(-1) === 0) refuseJoined(item);
        const object = withName(value, generatedNames);
        const [kind, name] = [object.kind, textAt(object, 'metadata', 'name')];
        const [namespace, title] = [textAt(object, 'metadata', 'namespace') || fallback, `${kind} ${name}`.trimEnd()];
        const placeOf = (field: Path): string => `${input.name}, line ${lineOf(source, [...path, ...field])}`;
        manifests.push({ object, standIn: standInFor(object), kind, namespace, name, title, placeOf });
      },
      maySkip: (value) => input.isFound && !['apiVersion', 'metadata', 'spec'].some((key) => valueAt(value, key)),
    });
  return manifests;
}

const MAX_OUTPUT_SIZE = 256 * 1024 * 1024;

/** What `kubectl kustomize` makes of a folder. */
export async function kustomized(folder: string, signal?: AbortSignal): Promise<Input> {
  const run = promisify(execFile)('kubectl', ['kustomize', '--', folder], { maxBuffer: MAX_OUTPUT_SIZE, signal });
  const { stdout } = await run.catch((error: unknown) => {
    const { code, stderr = '' } = error as { code?: number | string; stderr?: string };
    const said = maskCredentials(stderr).replace(/^error: /m, '');
    if (typeof code === 'number') throw new Failure(`kubectl kustomize ${folder} failed`, said.trim());
    throw new Failure(`cannot run kubectl kustomize: ${causeOf(error)}`, '-k needs kubectl on the PATH.');
  });
  const open = (): Readable => Readable.from([stdout]);
  return { name: `the output of kubectl kustomize ${folder}`, isFound: false, size: stdout.length, open };
}
