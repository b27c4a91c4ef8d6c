import { KINDS } from '../../model/kinds.js';
import type { Need } from '../../model/reads.js';

type QueryParameters = Readonly<Record<string, string | undefined>>;

/** No object has such a name, and in a path it could lead to another resource. */
export const isImpossibleName = (name: string | undefined): boolean =>
  name !== undefined && /^\.{0,2}$|[/%]/.test(name);

/** Whether a need is for one object with its own address, as opposed to a list. */
export const isSingle = (need: Need): need is Need & { name: string } =>
  need.name !== undefined &&
  need.labelSelector === undefined &&
  need.fieldSelector === undefined &&
  (need.namespace !== undefined || !KINDS[need.kind].namespaced);

function resourcePath({ kind, namespace }: Need, version: string): string {
  const { group, resource, namespaced } = KINDS[kind];
  const scope = namespaced && namespace !== undefined ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${group ? `/apis/${group}` : '/api'}/${version}${scope}/${resource}`;
}

export const objectPath = (need: Need & { name: string }, version: string): string =>
  `${resourcePath(need, version)}/${encodeURIComponent(need.name)}`;

export function listPath(need: Need, version: string, extra: QueryParameters): string {
  const byName = need.name && `metadata.name=${need.name.replace(/[\\,=]/g, '\\$&')}`;
  const fieldSelector = [byName, need.fieldSelector].filter(Boolean).join(',');
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries({ labelSelector: need.labelSelector, fieldSelector, ...extra })) {
    if (value) query.set(key, value);
  }
  return `${resourcePath(need, version)}${query.size > 0 ? '?' : ''}${query.toString()}`;
}
