// A field that is dropped unread may be one that a newer scheduler obeys, so a pod keeps the names of such fields.
import * as v from 'valibot';
import { isMapping, type Schema } from './values.js';

/** The fields of a PodSpec, as of 1.37, that are not read because no filter looks at them. */
const OF_NO_BEARING = new Set([
  ...['activeDeadlineSeconds', 'automountServiceAccountToken', 'dnsConfig', 'dnsPolicy', 'enableServiceLinks'],
  ...['ephemeralContainers', 'evictionResponders', 'hostAliases', 'hostIPC', 'hostPID', 'hostname', 'hostnameOverride'],
  ...['os', 'readinessGates', 'restartPolicy', 'securityContext', 'serviceAccount', 'setHostnameAsFQDN'],
  ...['shareProcessNamespace', 'subdomain', 'terminationGracePeriodSeconds'],
]);

/** All that is in these is for the scheduler. */
const READ_IN_FULL = ['affinity', 'tolerations', 'topologySpreadConstraints', 'schedulingGroup'];

function droppedFrom(written: unknown, read: unknown, path: string): string[] {
  if (written === null || written === undefined) return [];
  if (read === undefined) return [path];
  if (Array.isArray(written) && Array.isArray(read))
    return written.flatMap((item, index) => droppedFrom(item, read[index], `${path}[${index}]`));
  if (!isMapping(written) || !isMapping(read)) return [];
  return Object.keys(written).flatMap((key) => droppedFrom(written[key], read[key], `${path}.${key}`));
}

/** Sets `unknownFields` on a spec that is still to be scheduled, given the schemas of the fields that are read. */
export function notingUnknownFields(fields: Readonly<Record<string, Schema<unknown>>>) {
  const unknownIn = ([key, value]: [string, unknown]): string[] => {
    const schema = Object.hasOwn(fields, key) ? fields[key] : undefined;
    if (!schema) return OF_NO_BEARING.has(key) ? [] : droppedFrom(value, undefined, key);
    return READ_IN_FULL.includes(key) ? droppedFrom(value, v.safeParse(schema, value).output, key) : [];
  };
  return (spec: unknown): unknown => {
    const unknownFields = isMapping(spec) && !spec.nodeName ? Object.entries(spec).flatMap(unknownIn) : [];
    return unknownFields.length > 0 ? { ...(spec as object), unknownFields } : spec;
  };
}
