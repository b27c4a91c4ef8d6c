// Objects of operators' own kinds. Only who they are and who owns them is ever read.
import * as v from 'valibot';
import { groupOf } from './kinds.js';
import { ownerReferences } from './kube/meta.js';
import { mapping, required, text, textAt, texts, type Output } from './kube/values.js';

export const customResource = mapping({
  apiVersion: required(text),
  kind: required(text),
  metadata: required(mapping({ name: required(text), namespace: text, uid: text, ownerReferences })),
  /** What else kubectl takes for its kind, if discovery was asked: the plural and the short names. */
  spellings: texts,
});

export type CustomResource = Output<typeof customResource>;

/** Undefined for any other object. One that is malformed is passed over, like all that the model does not use. */
export function asCustomResource(raw: Record<string, unknown>): CustomResource | undefined {
  if (!isCustomGroup(groupOf(textAt(raw, 'apiVersion')))) return undefined;
  const { success, output } = v.safeParse(customResource, raw);
  return success ? output : undefined;
}

/** Objects of the kinds that `type` spells, as kubectl would take it: `es`, `clusters.postgresql.cnpg.io`. */
export interface CustomNeed {
  type: string;
  namespace?: string;
  name?: string;
}

const BUILT_IN_GROUP =
  /^(admissionregistration|api(extensions|registration)|authentication|(rbac\.)?authorization|certificates|coordination|discovery|events|\w+\.apiserver|metrics|networking|node|resource|scheduling|storage(migration)?)\.k8s\.io$/;

/** A custom group must have a dot, so Secrets and all else in the core group are out of reach. */
export const isCustomGroup = (group: string): boolean => group.includes('.') && !BUILT_IN_GROUP.test(group);

interface Spelled {
  apiVersion?: string;
  kind: string;
  spellings?: readonly string[];
}

/** Whether `type` is a way to write the kind. Without discovery the plural is guessed, as kubectl guesses it. */
export function spellsKind(type: string, { apiVersion = '', kind, spellings }: Spelled): boolean {
  const [name = '', ...rest] = type.toLowerCase().split('.');
  const [singular, group] = [kind.toLowerCase(), groupOf(apiVersion)];
  const names = [singular, ...(spellings ?? [`${singular}s`, `${singular}es`, singular.replace(/y$/, 'ies')])];
  return isCustomGroup(group) && names.includes(name) && namesGroup(rest.join('.'), group);
}

/** `suffix` is what follows the first dot of a type: nothing, or the start of a group, perhaps after a version. */
export const namesGroup = (suffix: string, group: string): boolean =>
  group.startsWith(suffix) || group === suffix.replace(/^v\d\w*\./, '');
