import { oneLine } from './condense.js';

/** Webhooks and policies come first: their own words can resemble any of the others. */
const REFUSALS = {
  webhook: /^admission webhook "(?<name>[^"]+)" denied the request:? ?(?<detail>.*)/,
  policy: /^ValidatingAdmissionPolicy '(?<name>[^']+)'.*? denied request: (?<detail>.*)/,
  webhookFailure: /^failed calling webhook "(?<name>[^"]+)": (?:failed to call webhook: )?(?<detail>.*)/,
  quota: /exceeded quota: (?<name>[^,]+), (?<detail>requested: \S+, used: \S+, limited: \S+)/,
  quotaUnspecified: /failed quota: (?<name>[^:]+): must specify (?<detail>.*)/,
  limitRange: /(usage|limit to request ratio) per (Container|Pod|PersistentVolumeClaim) is/,
  /** The limit may be a LimitRange's default. */
  requestAboveLimit: /must be less than or equal to (?<name>\S+) limit/,
  podSecurity: /violates PodSecurity "(?<name>[^"]+)": (?<detail>.*)/,
  /** The cluster admits these priority classes only where a quota covers them. */
  quotaScope: /insufficient quota to match these scopes: .*PriorityClass In \[(?<detail>[^\]]+)\]/,
  securityContextConstraint: /unable to validate against any security context constraint: \[ ?(?<detail>.*)\]/,
  ServiceAccount: /serviceaccount "(?<name>[^"]+)" not found/,
  PriorityClass: /no PriorityClass with name (?<name>\S+) was found/,
  RuntimeClass: /RuntimeClass "(?<name>[^"]+)" not found/,
};

/** Why the API server refused to create a controller's pod. */
export interface AdmissionRefusal {
  by: keyof typeof REFUSALS | 'other';
  /** The refusal without its wrapping, and its parts as the pattern names them. A part that it lacks is empty. */
  text: string;
  name: string;
  detail: string;
}

const WRAPPING = [
  /^\(combined from similar events\): /,
  /^Error creating( job)?: |^Failed to create new replica set "[^"]*": /,
  /^create (Pod|Claim) \S+ .*?failed error: /i,
  /^failed to create PVC \S+: /,
  /^[\w.]+ "[^"]*" is (forbidden|invalid): /,
  /^Internal error occurred: /,
];

/** Reads the message of a `FailedCreate` event or a `ReplicaFailure` condition. */
export function parseFailedCreate(message: string): AdmissionRefusal {
  const text = WRAPPING.reduce((rest, wrapping) => rest.replace(wrapping, ''), oneLine(message));
  const [by = 'other', pattern] = Object.entries(REFUSALS).find(([, it]) => it.test(text)) ?? [];
  const { name = '', detail = '' } = pattern?.exec(text)?.groups ?? {};
  return { by: by as AdmissionRefusal['by'], text, name, detail };
}

/** One of the lists in a quota's refusal, by quota key, such as `requests.cpu`. */
export function quotaAmounts({ detail }: AdmissionRefusal, list: 'requested' | 'used' | 'limited') {
  const amounts = new RegExp(`${list}: (\\S+)`).exec(detail)?.[1] ?? '';
  return new Map([...amounts.matchAll(/([^,=]+)=([^,]+)/g)].map(([, key = '', amount = '']) => [key, amount]));
}

export const citedBounds = (text: string): string[] => text.match(/(?<= per \w+ is )[\d.]*\d[a-zA-Z]*/g) ?? [];

export const unspecifiedKeys = (detail: string): string[] => detail.replace(/ for: [^;]*/g, '').split(/[;,] ?/);

/** Splits at the commas that are outside brackets. */
export const listedViolations = (detail: string): string[] =>
  (detail.match(/(?:[^,(]|\([^)]*\)?)+/g) ?? []).map((item) => item.trim());

/** OpenShift lists every constraint, though most are only not open to the pod's ServiceAccount. */
export const constraintViolations = (detail: string): string[] =>
  detail
    .split(/, (?=provider |spec\.)/)
    .filter((item) => !item.includes('not usable by user'))
    .map((item) => item.replace(/^provider \S+: \.?/, ''));
