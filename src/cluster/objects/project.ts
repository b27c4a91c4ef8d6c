import * as v from 'valibot';
import { Failure } from '../../model/failure.js';
import { AUTOSCALER_STATUS, groupOf, isKind, KINDS, type Kind, type KubeObject } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { SCHEMAS } from '../../model/kube/schemas.js';
import { isMapping, textAt, valueAt, type Schema } from '../../model/kube/values.js';
import { withNotes } from './notes.js';
import { canBeSlim, shareWithReplicas, slimPod } from './slim.js';

export type FieldPath = readonly (string | number)[];

export const spellPath = (path: FieldPath): string =>
  path.map((key, i) => (typeof key === 'number' ? `[${key}]` : i > 0 ? `.${key}` : key)).join('');

/** An object has a field that it cannot have. The path lets a file's reader find the line. */
export class InvalidField extends Failure {
  constructor(
    subject: string,
    readonly path: FieldPath,
    problem: string,
  ) {
    super(`${subject}: ${spellPath(path)} ${problem}`);
  }
}

export function validate<T>(schema: Schema<T>, value: unknown, subject: () => string): T {
  const result = v.safeParse(schema, value, { abortEarly: true });
  if (result.success) return result.output;
  const [{ path = [], message }] = result.issues;
  const keys = path.map(({ key }) => (typeof key === 'number' ? key : String(key)));
  throw new InvalidField(subject(), keys, message);
}

/**
 * `slim` keeps of a started pod only what it means to other pods. Every other object is always whole. What is `saved`
 * has been cut down before, by `--save` or by kubectl's text, so a field that it lacks may well have been set.
 */
export type Detail = 'whole' | 'slim' | 'saved';

type Raw = Record<string, unknown>;

const EVENTS_GROUP = 'events.k8s.io';
/** No add-on can own a kind in these groups, so a kind of another group under them is a mistake. */
const RESERVED_GROUPS = ['', 'extensions'];
/** Devices and requests were laid out differently; read as `v1`, they would seem to ask for nothing. */
const OLD_DEVICE_API = /^resource\.k8s\.io\/v1(alpha\d+|beta1)$/;

function preferredApiVersion(kind: Kind): string {
  const { group, versions } = KINDS[kind];
  return group ? `${group}/${versions[0]}` : versions[0];
}

function describeObject(kind: Kind, raw: Raw): string {
  const parts = ['namespace', 'name'].map((field) => textAt(raw, 'metadata', field));
  return `${kind} ${parts.filter(Boolean).join('/')}`.trimEnd();
}

const asCoreEvent = (event: Raw): Raw => ({
  ...event,
  apiVersion: 'v1',
  involvedObject: event.regarding ?? {},
  message: event.note,
  source: event.deprecatedSource,
  reportingComponent: event.reportingController,
  count: event.deprecatedCount,
  firstTimestamp: event.deprecatedFirstTimestamp,
  lastTimestamp: event.deprecatedLastTimestamp,
});

/** Whether a kind of this name and API version is the one in the model. */
export const isUsedType = (kind: string, apiVersion: string): kind is Kind =>
  isKind(kind) &&
  !OLD_DEVICE_API.test(apiVersion) &&
  (groupOf(apiVersion) === KINDS[kind].group || (kind === 'Event' && groupOf(apiVersion) === EVENTS_GROUP));

function projectAs(kind: Kind, raw: Raw): KubeObject | undefined {
  const apiVersion = textAt(raw, 'apiVersion') || preferredApiVersion(kind);
  const subject = (): string => describeObject(kind, raw);
  if (groupOf(apiVersion) === EVENTS_GROUP && kind === 'Event') return projectAs(kind, asCoreEvent(raw));
  if (isUsedType(kind, apiVersion))
    return { apiVersion, kind, ...validate<object>(SCHEMAS[kind], raw, subject) } as KubeObject;
  if (!RESERVED_GROUPS.includes(groupOf(apiVersion))) return undefined;
  throw new InvalidField(subject(), ['apiVersion'], `must be ${preferredApiVersion(kind)}, but is ${apiVersion}`);
}

/**
 * An API object cut down to the fields of the model; undefined if its kind is not used.
 * `kindHint` is for the items of a typed list, which name no kind. Throws `InvalidField`.
 */
export function project(raw: unknown, detail: Detail, kindHint?: Kind): KubeObject | undefined {
  if (!isMapping(raw)) return undefined;
  const kind = raw.kind ?? kindHint;
  const hasUnusedData = kind === 'ConfigMap' && valueAt(raw, 'metadata', 'name') !== AUTOSCALER_STATUS.name;
  const object =
    typeof kind === 'string' && isKind(kind)
      ? projectAs(kind, hasUnusedData ? { ...raw, data: null } : raw)
      : undefined;
  const isStarted = object?.kind === 'Pod' && canBeSlim(object);
  if (isStarted && detail === 'slim') return shareWithReplicas(slimPod(object));
  const noted = object && withNotes(object, raw, detail === 'saved');
  return isStarted ? shareWithReplicas(noted as Pod) : noted;
}
