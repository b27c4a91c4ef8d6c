import { dump } from 'js-yaml';
import type { KubeObject } from '../../model/kinds.js';
import { fingerprint } from '../../simulate/webhook-changes.js';

type YamlMapping = Readonly<Record<string, unknown>>;

const isFields = (value: unknown): value is YamlMapping =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const isNamedList = (value: unknown): value is YamlMapping[] =>
  Array.isArray(value) && value.every((item) => isFields(item) && 'name' in item);

/** Admission adds these to a pod, so they do not belong in its source. */
const isDefaultToleration = (item: unknown): boolean =>
  isFields(item) && item.tolerationSeconds === 300 && String(item.key).startsWith('node.kubernetes.io/');

/** What differs: `null` for a removed field, changed items of a list of named things, and any other list whole. */
function changes(before: unknown, after: unknown): unknown {
  if (fingerprint(before) === fingerprint(after)) return undefined;
  if (isFields(before) && isFields(after)) {
    const keys = Object.keys({ ...before, ...after });
    return Object.fromEntries(keys.map((key) => [key, changes(before[key], after[key])]));
  }
  if (isNamedList(before) && isNamedList(after) && before.length === after.length) {
    return after.flatMap((item, index) => {
      const changed = changes(before[index], item);
      return isFields(changed) ? { ...changed, name: item.name } : [];
    });
  }
  return Array.isArray(after) ? after.filter((item) => !isDefaultToleration(item)) : (after ?? null);
}

const NAME_FIRST = (a: string, b: string): number => Number(b === 'name') - Number(a === 'name');

/** The fields to set in an object's manifest. Only scheduling fields are known here, so no secret can be among them. */
export function sourceYaml(before: KubeObject, after: KubeObject): string {
  const text = dump(changes(before, after), { lineWidth: -1, noRefs: true, skipInvalid: true, sortKeys: NAME_FIRST });
  return text.replace(/: null$/gm, ': null # remove').trimEnd();
}
