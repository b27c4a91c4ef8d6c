// What an object of any kind says of itself, by the conventions that operators share: its faults and its references.
import { isMapping, sortBy, textAt, unique } from './collections.js';
import { maskCredentials } from './credentials.js';
import { groupOf } from './kinds.js';
import { capitalised } from './prose.js';

const MOST_KEPT = 6;
const MOST_DEPTH = 5;
const LONGEST_MESSAGE = 2000;

const BAD_IF_TRUE =
  /fail|error|degraded|unschedulable|stalled|pressure|problem|invalid|denied|rejected|not-?(ready|found)|unhealthy|unavailable|blocked/i;
const BAD_IF_FALSE =
  /(ready|available|healthy|succe(eded|ss|ssful)|synced|schedul(ed|able)|valid(ated)?|reconciled|initialized|established|bound|admitted|launched|registered|provisioned|accepted|created|installed|resolved|connected|online)$/i;
const STATE_FIELD = /^(\w*phase|\w*state|\w*health|\w*status|severity|robustness|result)$/i;
const BAD_STATE = /fail|err|warn|degrad|fault|unhealthy|offline|invalid|pending|not.?ready|blocked|closed|^red$/i;
/** `default` is no fault. */
const isBadState = (state: string): boolean => BAD_STATE.test(state.replace(/default/gi, ''));
const ERROR_FIELD = /^(last)?(errors?|(error|failure)(message|msg|reason))$/i;
/** Such fields tell of the past. */
const HISTORY = /history|previous|^last(health|state|phase)/i;

function* mappingsIn(value: unknown, path: readonly string[] = []): Generator<[Record<string, unknown>, string[]]> {
  if (path.length > MOST_DEPTH) return;
  if (Array.isArray(value)) for (const item of value) yield* mappingsIn(item, path);
  if (!isMapping(value)) return;
  yield [value, [...path]];
  for (const [key, inner] of Object.entries(value)) if (!HISTORY.test(key)) yield* mappingsIn(inner, [...path, key]);
}

const messageIn = (fields: unknown): string =>
  ['message', 'description', 'reason'].map((key) => textAt(fields, key)).find(Boolean) ?? '';

function faultOfCondition(condition: Record<string, unknown>): string[] {
  const [type, message] = [textAt(condition, 'type'), messageIn(condition)];
  const status = textAt(String(condition.status)).toLowerCase();
  const isBad = BAD_IF_TRUE.test(type)
    ? status === 'true'
    : status !== 'true' && (BAD_IF_FALSE.test(type) ? status === 'false' || message : /fail|error/i.test(message));
  return isBad ? [`${type}=${capitalised(status)}${message && `: ${message}`}`] : [];
}

function faultsAt([fields, path]: [Record<string, unknown>, string[]]): string[] {
  if (path.some((key) => /conditions$/i.test(key)) && 'status' in fields) return faultOfCondition(fields);
  return Object.entries(fields).flatMap(([key, value]) => {
    if (ERROR_FIELD.test(key)) return [value].flat().flatMap((error) => textAt(error) || messageIn(error) || []);
    if (!STATE_FIELD.test(key) || HISTORY.test(key) || !isBadState(textAt(value))) return [];
    return messageIn(fields) || `${[...path, key].join('.')}=${textAt(value)}`;
  });
}

/** One that only sums up others, or has no message, says least. */
const vaguenessOf = (fault: string): number =>
  /^\S+$|=(False|Unknown)$/.test(fault) ? 2 : Number(/^Ready=/.test(fault));

/** Its false conditions, errors and bad states. The most telling come first. */
export const faultsIn = (status: unknown): string[] =>
  sortBy(unique([...mappingsIn(status)].flatMap(faultsAt)), vaguenessOf)
    .slice(0, MOST_KEPT)
    .map((fault) => maskCredentials(fault).slice(0, LONGEST_MESSAGE));

function referencesAt([fields, path]: [Record<string, unknown>, string[]], ownGroup: string): object[] {
  const [key = '', name] = [path.at(-1), textAt(fields, 'name')];
  const secret = textAt(fields, 'secretName') || (key === 'target' && name);
  if (secret) return [{ kind: 'Secret', name: secret }];
  const kind = textAt(fields, 'kind') || capitalised(key.replace(/Ref(erence)?s?$/, ''));
  if (!name || !/Ref(erence)?s?$/.test(key) || /secret|configmap/i.test(kind)) return [];
  const written = textAt(fields, 'group') || textAt(fields, 'apiGroup') || groupOf(textAt(fields, 'apiVersion'));
  return [{ kind, name, group: written || ownGroup, namespace: textAt(fields, 'namespace') || undefined }];
}

/** The objects that a spec names in its `*Ref` fields, and the Secret that it may be there to write. */
export const referencesIn = (spec: unknown, ownGroup: string): object[] =>
  [...mappingsIn(spec)].flatMap((found) => referencesAt(found, ownGroup)).slice(0, MOST_KEPT);
