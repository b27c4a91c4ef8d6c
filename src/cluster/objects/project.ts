import { isMapping, textAt, valueAt } from '../../model/collections.js';
import { apiVersionOf, AUTOSCALER_STATUS, groupOf, isKind, KINDS } from '../../model/kinds.js';
import type { Kind, KubeObject } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { SCHEMAS } from '../../model/kube/schemas.js';
import { InvalidField, validate } from '../../model/kube/values.js';
import { canBeSlim } from '../../model/pods.js';
import { withNotes } from './notes.js';
import { shareWithReplicas, slimmed, STARTED_POD } from './slim.js';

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

const preferredApiVersion = (kind: Kind): string => apiVersionOf(KINDS[kind].group, KINDS[kind].versions[0]);

const nameIn = (raw: Raw): string =>
  [textAt(raw, 'metadata', 'namespace'), textAt(raw, 'metadata', 'name')].filter(Boolean).join('/');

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

function projectAs(kind: Kind, raw: Raw, detail: Detail): KubeObject | undefined {
  const apiVersion = textAt(raw, 'apiVersion') || preferredApiVersion(kind);
  const subject = (): string => `${kind} ${nameIn(raw)}`.trimEnd();
  if (!isUsedType(kind, apiVersion)) {
    if (!RESERVED_GROUPS.includes(groupOf(apiVersion))) return undefined;
    throw new InvalidField(`must be ${preferredApiVersion(kind)}, but is ${apiVersion}`, ['apiVersion'], subject());
  }
  if (groupOf(apiVersion) === EVENTS_GROUP) return projectAs(kind, asCoreEvent(raw), detail);
  const slim = kind === 'Pod' && detail === 'slim' && slimmed(validate(STARTED_POD, raw, subject) as Pod);
  if (slim) return slim;
  const read = { apiVersion, kind, ...validate<object>(SCHEMAS[kind], raw, subject) } as KubeObject;
  const object = withNotes(read, raw, detail === 'saved');
  return object.kind === 'Pod' && canBeSlim(object) ? shareWithReplicas(object) : object;
}

/**
 * An API object cut down to the fields of the model; undefined if its kind is not used.
 * `kindHint` is for the items of a typed list, which name no kind. Throws `InvalidField`.
 */
export function project(raw: unknown, detail: Detail, kindHint?: Kind): KubeObject | undefined {
  if (!isMapping(raw)) return undefined;
  const kind = raw.kind ?? kindHint;
  if (typeof kind !== 'string' || !isKind(kind)) return undefined;
  const hasUnusedData = kind === 'ConfigMap' && valueAt(raw, 'metadata', 'name') !== AUTOSCALER_STATUS.name;
  return projectAs(kind, hasUnusedData ? { ...raw, data: null } : raw, detail);
}
