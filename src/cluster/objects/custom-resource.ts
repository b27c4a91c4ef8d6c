import * as v from 'valibot';
import { isCustomGroup, type CustomResource } from '../../model/custom-resources.js';
import { groupOf } from '../../model/kinds.js';
import { ownerReferences } from './schemas/meta.js';
import { shape, text, texts } from './schemas/values.js';

export const customResource = shape<CustomResource>(
  { apiVersion: text, kind: text, metadata: shape({ name: text }, { namespace: text, uid: text, ownerReferences }) },
  { spellings: texts },
);

/** Undefined for any other object. One that is malformed is passed over, like all that the model does not use. */
export function asCustomResource(raw: Record<string, unknown>): CustomResource | undefined {
  if (typeof raw.apiVersion !== 'string' || !isCustomGroup(groupOf(raw.apiVersion))) return undefined;
  const { success, output } = v.safeParse(customResource, raw);
  return success ? output : undefined;
}
