import { oneLine } from './condense.js';

/** Amounts by quota key, such as `requests.cpu`. */
type QuotaAmounts = ReadonlyMap<string, string>;

/** Why the API server refused to create a controller's pod. `text` is the refusal without its wrapping. */
export type AdmissionRefusal = { text: string } & (
  | { by: 'quota'; quota: string; requested: QuotaAmounts; used: QuotaAmounts; limited: QuotaAmounts }
  | { by: 'quotaUnspecified'; quota: string; keys: string[] }
  /** The cluster admits these priority classes only where a quota covers them. */
  | { by: 'quotaScope'; classes: string[] }
  | { by: 'securityContextConstraint'; violations: string[] }
  | { by: 'limitRange' }
  /** The limit may be a LimitRange's default. */
  | { by: 'requestAboveLimit'; resource: string }
  | { by: 'podSecurity'; level: string; violations: string[] }
  | { by: 'webhook' | 'policy' | 'webhookFailure'; name: string; detail: string }
  | { by: 'serviceAccount' | 'priorityClass' | 'runtimeClass'; name: string }
  | { by: 'other' }
);

const WRAPPING = [
  /^\(combined from similar events\): /,
  /^Error creating( job)?: |^Failed to create new replica set "[^"]*": /,
  /^create (Pod|Claim) \S+ .*?failed error: /i,
  /^failed to create PVC \S+: /,
  /^[\w.]+ "[^"]*" is (forbidden|invalid): /,
  /^Internal error occurred: /,
];

const amounts = (list = ''): QuotaAmounts =>
  new Map([...list.matchAll(/([^\s,=]+)=([^\s,]+)/g)].map(([, key = '', amount = '']) => [key, amount]));

/** Splits at the commas that are outside brackets. */
const violationsOf = (list: string): string[] =>
  (list.match(/(?:[^,(]|\([^)]*\)?)+/g) ?? []).map((item) => item.trim());

/** OpenShift lists every constraint, though most are only not open to the pod's ServiceAccount. */
const constraintViolationsOf = (list: string): string[] =>
  list
    .split(/, (?=provider |spec\.)/)
    .filter((item) => !item.includes('not usable by user'))
    .map((item) => item.replace(/^provider \S+: \.?/, ''));

type Parser = readonly [RegExp, (groups: readonly string[], text: string) => AdmissionRefusal];

const decided = (by: 'webhook' | 'policy' | 'webhookFailure', pattern: RegExp): Parser => [
  pattern,
  ([name = '', detail = ''], text) => ({ by, name, detail, text }),
];

const absent = (by: 'serviceAccount' | 'priorityClass' | 'runtimeClass', pattern: RegExp): Parser => [
  pattern,
  ([name = ''], text) => ({ by, name, text }),
];

/** Webhooks and policies come first: their own words can resemble any of the others. */
const PARSERS: readonly Parser[] = [
  decided('webhook', /^admission webhook "([^"]+)" denied the request:? ?(.*)/),
  decided('policy', /^ValidatingAdmissionPolicy '([^']+)'.*? denied request: (.*)/),
  decided('webhookFailure', /^failed calling webhook "([^"]+)": (?:failed to call webhook: )?(.*)/),
  [
    /exceeded quota: ([^,]+), requested: (\S+), used: (\S+), limited: (\S+)/,
    ([quota = '', requested, used, limited], text) => ({
      by: 'quota',
      quota,
      requested: amounts(requested),
      used: amounts(used),
      limited: amounts(limited),
      text,
    }),
  ],
  [
    /failed quota: ([^:]+): must specify (.*)/,
    ([quota = '', list = ''], text) => ({
      by: 'quotaUnspecified',
      quota,
      keys: list.replace(/ for: [^;]*/g, '').split(/[;,] ?/),
      text,
    }),
  ],
  [
    /(usage|limit to request ratio) per (Container|Pod|PersistentVolumeClaim) is/,
    (_, text) => ({ by: 'limitRange', text }),
  ],
  [
    /must be less than or equal to (\S+) limit/,
    ([resource = ''], text) => ({ by: 'requestAboveLimit', resource, text }),
  ],
  [
    /violates PodSecurity "([^"]+)": (.*)/,
    ([level = '', list = ''], text) => ({ by: 'podSecurity', level, violations: violationsOf(list), text }),
  ],
  [
    /insufficient quota to match these scopes: .*PriorityClass In \[([^\]]+)\]/,
    ([list = ''], text) => ({ by: 'quotaScope', classes: list.split(' '), text }),
  ],
  [
    /unable to validate against any security context constraint: \[ ?(.*)\]/,
    ([list = ''], text) => ({ by: 'securityContextConstraint', violations: constraintViolationsOf(list), text }),
  ],
  absent('serviceAccount', /serviceaccount "([^"]+)" not found/),
  absent('priorityClass', /no PriorityClass with name (\S+) was found/),
  absent('runtimeClass', /RuntimeClass "([^"]+)" not found/),
];

/** Reads the message of a `FailedCreate` event or a `ReplicaFailure` condition. */
export function parseFailedCreate(message: string): AdmissionRefusal {
  const text = WRAPPING.reduce((rest, wrapping) => rest.replace(wrapping, ''), oneLine(message));
  for (const [pattern, build] of PARSERS) {
    const match = pattern.exec(text);
    if (match) return build(match.slice(1), text);
  }
  return { by: 'other', text };
}
