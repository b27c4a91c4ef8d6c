// What an object shows of its own past, noted in annotations before the fields that show it are dropped.
import { hash, randomBytes } from 'node:crypto';
import { ANNOTATION } from '../../model/annotations.js';
import { maskCredentials } from '../../model/credentials.js';
import { OWNED_FIELDS, type FieldOwner } from '../../model/history.js';
import type { KubeObject } from '../../model/kinds.js';
import type { Labels } from '../../model/kube/index.js';
import { isMapping, valueAt } from '../../model/kube/values.js';

const WITH_FIELD_OWNERS = new Set(['Node', 'Deployment', 'StatefulSet', 'DaemonSet', 'LimitRange', 'ResourceQuota']);
/** The model holds these, so they are compared by value. */
const HELD_BY_MODEL =
  /^(name|image|resources|ports|containers|initContainers|nodeSelector|affinity|tolerations|topologySpreadConstraints|(priority|runtime)ClassName|schedulerName|schedulingGates|resourceClaims|hostNetwork|serviceAccount)$/;
const LONGEST_CAUSE = 120;

const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const entriesOf = (value: unknown): [string, unknown][] => (isMapping(value) ? Object.entries(value) : []);

function fieldOwners(raw: unknown): string | undefined {
  const owners = itemsOf(valueAt(raw, 'metadata', 'managedFields')).flatMap((entry) => {
    const [manager, operation, time] = ['manager', 'operation', 'time'].map((field) => valueAt(entry, field));
    return OWNED_FIELDS.filter((field) => valueAt(entry, 'fieldsV1', 'f:spec', `f:${field}`)).map(
      (field) => ({ field, manager, operation, time }) as FieldOwner,
    );
  });
  return owners.length > 0 ? maskCredentials(JSON.stringify(owners)) : undefined;
}

/** Never saved, so a digest cannot be tried against guesses. Digests under different keys cannot be compared. */
let key: string | undefined;

const digest = (value: unknown): string =>
  hash('sha256', (key ??= randomBytes(32).toString('hex')) + JSON.stringify([value]), 'base64url').slice(0, 8);

function* unreadIn(fields: unknown, where: string): Generator<[string, unknown]> {
  for (const [field, value] of entriesOf(fields).filter(([name]) => !HELD_BY_MODEL.test(name))) {
    const noun = { env: 'environment variable', volumes: 'volume' }[field as 'env'] as string | undefined;
    if (noun === undefined) yield [`${field}${where}`, value];
    else for (const item of itemsOf(value)) yield [`${noun} ${String(valueAt(item, 'name'))}${where}`, item];
  }
}

/** Only for a template as the API server gives it, which always has a `dnsPolicy`: a saved one has lost the fields. */
function unreadDigests(template: unknown): string | undefined {
  const spec = valueAt(template, 'spec');
  if (valueAt(spec, 'dnsPolicy') === undefined) return undefined;
  const containers = ['containers', 'initContainers'].flatMap((list) => itemsOf(valueAt(spec, list)));
  const fields = [
    ['', ''],
    ...entriesOf(valueAt(template, 'metadata', 'annotations')).map(([name, value]) => [`annotation ${name}`, value]),
    ...unreadIn(spec, ''),
    ...containers.flatMap((container) => [...unreadIn(container, ` of ${String(valueAt(container, 'name'))}`)]),
  ];
  return JSON.stringify(Object.fromEntries(fields.map(([name, value]) => [name, digest(value)])));
}

/** `--record` wrote whole command lines here, so whatever may be a value is left out. */
function changeCause(raw: unknown): string | undefined {
  const cause = valueAt(raw, 'metadata', 'annotations', 'kubernetes.io/change-cause');
  if (typeof cause !== 'string') return undefined;
  const words = /^\S*(kubectl|helm|oc) /.test(cause) ? cause.split(' ').slice(0, 3).join(' ') : cause;
  return maskCredentials(words).replace(/=.*/s, '=…').slice(0, LONGEST_CAUSE);
}

function notesOn({ kind }: KubeObject, raw: unknown): Record<string, string | undefined> {
  if (WITH_FIELD_OWNERS.has(kind)) return { [ANNOTATION.fieldOwners]: fieldOwners(raw) };
  if (kind !== 'ReplicaSet' && kind !== 'ControllerRevision') return {};
  const template = valueAt(kind === 'ReplicaSet' ? raw : valueAt(raw, 'data'), 'spec', 'template');
  return { [ANNOTATION.unreadDigests]: unreadDigests(template), [ANNOTATION.changeCause]: changeCause(raw) };
}

export function withHistoryNotes(object: KubeObject, raw: unknown): KubeObject {
  const notes = Object.entries(notesOn(object, raw)).filter(([, note]) => note !== undefined);
  if (notes.length === 0) return object;
  const annotations = { ...object.metadata.annotations, ...(Object.fromEntries(notes) as Labels) };
  return { ...object, metadata: { ...object.metadata, annotations } };
}
