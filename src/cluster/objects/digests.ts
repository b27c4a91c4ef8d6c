// Digests of what is dropped from a pod template, by which two templates can still be compared.
import { hash, randomBytes } from 'node:crypto';
import { isMapping, isNullish, itemsAt, own, textAt, unlessEmpty, valueAt } from '../../model/collections.js';
import { milli, parseQuantity } from '../../model/quantity.js';
import { containersIn } from './pod-notes.js';

const entriesAt = (value: unknown, ...path: string[]): [string, unknown][] => {
  const found = valueAt(value, ...path);
  return isMapping(found) ? Object.entries(found) : [];
};

/** These are kept, and so are compared by value and need no digest. */
const KEPT_FIELD =
  /^(name|image|resources|ports|containers|initContainers|nodeSelector|affinity|tolerations|topologySpreadConstraints|(priority|runtime)ClassName|schedulerName|schedulingGates|resourceClaims|hostNetwork|serviceAccount)$/;

/** Never saved, so a digest cannot be tried against guesses. Digests under different keys cannot be compared. */
let key: string | undefined;
const digest = (value: unknown): string =>
  hash('sha256', (key ??= randomBytes(32).toString('hex')) + JSON.stringify([value]), 'base64url').slice(0, 8);

function* droppedIn(fields: unknown, where: string): Generator<[string, unknown]> {
  for (const [field, value] of entriesAt(fields).filter(([name]) => !KEPT_FIELD.test(name))) {
    const noun = own({ env: 'environment variable', volumes: 'volume' }, field);
    if (noun === undefined) yield [`${field}${where}`, value];
    else for (const item of itemsAt(value)) yield [`${noun} ${textAt(item, 'name')}${where}`, item];
  }
}

/** Only for a template as the API server gives it, which always has a `dnsPolicy`: a saved one has lost the fields. */
export function unreadDigests(template: unknown): string | undefined {
  const spec = valueAt(template, 'spec');
  if (valueAt(spec, 'dnsPolicy') === undefined) return undefined;
  const fields = [
    ['', ''],
    ...entriesAt(template, 'metadata', 'annotations').map(([name, value]) => [`annotation ${name}`, value]),
    ...droppedIn(spec, ''),
    ...containersIn(spec).flatMap((container) => [...droppedIn(container, ` of ${textAt(container, 'name')}`)]),
  ];
  return JSON.stringify(Object.fromEntries(fields.map(([name, value]) => [name, digest(value)])));
}

/** What the API server writes into a template that leaves it out, by the field's name. */
const DEFAULTS: Readonly<Record<string, string>> = {
  dnsPolicy: 'ClusterFirst',
  restartPolicy: 'Always',
  schedulerName: 'default-scheduler',
  terminationGracePeriodSeconds: '30',
  terminationMessagePath: '/dev/termination-log',
  terminationMessagePolicy: 'File',
  protocol: 'TCP',
  scheme: 'HTTP',
  path: '/',
  timeoutSeconds: '1',
  periodSeconds: '10',
  successThreshold: '1',
  failureThreshold: '3',
  defaultMode: '420',
  apiVersion: 'v1',
  expirationSeconds: '3600',
  volumeMode: 'Filesystem',
  divisor: '0',
};

/** The server drops these where they are false or zero. */
const OMITTED_IF_ZERO =
  /^(host(Network|PID|IPC|Port)|readOnly|stdin(Once)?|tty|initialDelaySeconds|\w+Threshold|(timeout|period)Seconds)$/;

/** Controllers and kubectl write these, and applying a manifest leaves them as they are. */
const WRITTEN_BY_OTHERS =
  /^(\$patch|pod-template-hash|creationTimestamp|serviceAccount|kubectl\.kubernetes\.io\/restartedAt|(batch\.kubernetes\.io\/)?(controller-uid|job-name))$/;

function isDefault(key: string, value: string, parent: Record<string, unknown>): boolean {
  if (key === 'imagePullPolicy' || key === 'pullPolicy') {
    const image = textAt(parent, 'image') || textAt(parent, 'reference');
    return value === (/:latest(@|$)|(^|\/)[^/:@]*$/.test(image) ? 'Always' : 'IfNotPresent');
  }
  if (key === 'hostPort' && value === String(parent.containerPort)) return true;
  return value === '' || value === own(DEFAULTS, key) || (/^(false|0)$/.test(value) && OMITTED_IF_ZERO.test(key));
}

/** A template in a form in which a manifest and what the server made of it are equal. Undefined for what is empty. */
function asWritten(value: unknown, isQuantity = false): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map((item) => asWritten(item)) : undefined;
  if (isNullish(value)) return undefined;
  if (!isMapping(value)) {
    const written = typeof value === 'string' ? value : JSON.stringify(value);
    return isQuantity && parseQuantity(written) !== undefined ? String(milli(written)) : written;
  }
  const keys = Object.keys(value).filter((key) => !WRITTEN_BY_OTHERS.test(key));
  const fields = keys.sort().flatMap((key) => {
    const inner = asWritten(value[key], isQuantity || /^(requests|limits|sizeLimit|divisor)$/.test(key));
    return inner === undefined || (typeof inner === 'string' && isDefault(key, inner, value)) ? [] : [[key, inner]];
  });
  return unlessEmpty(fields);
}

/** A manifest starts a rollout if this differs from the cluster's. The nameless entry identifies the key. */
export const templateDigest = (template: unknown): string =>
  JSON.stringify({ '': digest(''), template: digest(asWritten(template)) });
