// Objects of operators' own kinds. Only who they are, what they refer to and the faults that they report are kept.
import { isMapping, textAt } from './collections.js';
import { groupOf } from './kinds.js';
import { ownerReferences } from './kube/meta.js';
import { flag, lenient, list, mapping, required, text, texts, type Output } from './kube/values.js';
import { faultsIn, referencesIn } from './self-reports.js';

const customRef = mapping({ kind: required(text), name: required(text), group: text, namespace: text });

export type CustomRef = Output<typeof customRef>;

export const customResource = mapping({
  apiVersion: required(text),
  kind: required(text),
  metadata: required(
    mapping({
      name: required(text),
      namespace: text,
      uid: text,
      creationTimestamp: text,
      deletionTimestamp: text,
      ownerReferences,
    }),
  ),
  /** What else kubectl takes for its kind, if discovery was asked: the plural and the short names. */
  spellings: texts,
  /** These three are absent where only its metadata was read. */
  faults: texts,
  hasStatus: flag,
  refs: list(customRef),
});

export type CustomResource = Output<typeof customResource>;

/** Undefined for any other object. One that is malformed is passed over, like all that the model does not use. */
export function asCustomResource(raw: Record<string, unknown>, isWhole = true): CustomResource | undefined {
  const group = groupOf(textAt(raw, 'apiVersion'));
  if (!isCustomGroup(group)) return undefined;
  const { spec, status } = raw;
  const hasStatus = isMapping(status) && Object.keys(status).length > 0;
  const said = isWhole && { faults: faultsIn(status), hasStatus, refs: referencesIn(spec, group) };
  return lenient(customResource, undefined).read({ ...raw, ...said });
}

/** Objects of the kinds that `type` spells, as kubectl would take it: `es`, `clusters.postgresql.cnpg.io`. */
export interface CustomNeed {
  type: string;
  namespace?: string;
  name?: string;
  /** Without it, only their metadata is asked for. */
  withStatus?: boolean;
}

/** A list with statuses holds no more of one kind. */
export const MOST_LISTED = 50;

export const customKey = ({ type, namespace, name }: CustomNeed): string => JSON.stringify([type, namespace, name]);

/** How a read with `withStatus` went. */
export const customRead = mapping({ type: required(text), namespace: text, name: text, outcome: required(text) });

export type CustomRead = Output<typeof customRead>;

/** The type for every kind of the groups that have one of these words in their name. */
export const kindsOfVendor = (words: readonly string[]): string => `*.*${words.join(',')}`;

const BUILT_IN_GROUP =
  /^(admissionregistration|api(extensions|registration)|authentication|(rbac\.)?authorization|certificates|coordination|discovery|events|\w+\.apiserver|metrics|networking|node|resource|scheduling|storage(migration)?)\.k8s\.io$/;

/** A custom group must have a dot, so Secrets and all else in the core group are out of reach. */
export const isCustomGroup = (group: string): boolean => group.includes('.') && !BUILT_IN_GROUP.test(group);

type Spelled = Pick<CustomResource, 'kind' | 'spellings'> & { apiVersion?: string };

/** Whether `type` is a way to write the kind. Without discovery the plural is guessed, as kubectl guesses it. */
export function spellsKind(type: string, { apiVersion = '', kind, spellings }: Spelled): boolean {
  const [name = '', ...rest] = type.toLowerCase().split('.');
  const [singular, group] = [kind.toLowerCase(), groupOf(apiVersion)];
  const names = [singular, ...(spellings ?? [`${singular}s`, `${singular}es`, singular.replace(/y$/, 'ies')])];
  return isCustomGroup(group) && (name === '*' || names.includes(name)) && namesGroup(rest.join('.'), group);
}

/** `suffix` is what follows the first dot of a type: nothing, or the start of a group, perhaps after a version. */
export const namesGroup = (suffix: string, group: string): boolean =>
  suffix.startsWith('*')
    ? group.split(/[.-]/).some((word) => suffix.slice(1).split(',').includes(word))
    : group.startsWith(suffix) || group === suffix.replace(/^v\d\w*\./, '');
