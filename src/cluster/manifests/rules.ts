// What the API server demands beyond the schema.
import type * as k8s from '@kubernetes/client-node';
import { isMapping, own, type Path } from '../../model/collections.js';
import type { Labels } from '../../model/kube/index.js';
import { withLabelSelector } from '../../model/kube/schemas.js';
import { isExtendedResource, milli } from '../../model/quantity.js';
import { describeSelector, matchesSelector, requirementsOf } from '../../model/selectors.js';
import { eachEntry, eachItem, faultsBy, given, quoted, type Fault, type Rule } from './faults.js';
import type { Shape } from './openapi.js';

/** An empty value passes: `filled` is for that. */
const syntax = (pattern: string, demand: string) => {
  const whole = new RegExp(`^(${pattern})$`);
  return (value?: string) => value && !whole.test(value) && `must ${demand}, but is ${quoted(value)}`;
};

const LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const SUBDOMAIN = `${LABEL}(\\.${LABEL})*`;
const VALUE = '[A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?';
const ENDS = 'and start and end with a letter or digit';

const dnsLabel = syntax(`(?=.{1,63}$)${LABEL}`, `have at most 63 lower-case letters, digits and dashes, ${ENDS}`);
const subdomain = syntax(
  `(?=.{1,253}$)${SUBDOMAIN}`,
  `have at most 253 lower-case letters, digits, dashes and dots, ${ENDS}`,
);
const labelValue = syntax(VALUE, `have at most 63 letters, digits, dashes, underscores and dots, ${ENDS}`);
const labelKey = syntax(`((?=[^/]{1,253}/)${SUBDOMAIN}/)?${VALUE}`, 'be a key such as app or example.com/tier');
const dataKey = syntax('[-\\w.]{1,253}', 'have only letters, digits, dashes, underscores and dots');
const portName = syntax(
  '(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*',
  'have at most 15 lower-case letters, digits and dashes, with a letter among them',
);

const validLabels = (labels?: Labels) => eachEntry(labels, (key) => [labelKey(key || ' '), labelValue]);

const filled = (value?: { length: number }) => given(value) || (!value?.length && 'must not be empty');
const notNegative = (value: unknown) => Number.parseFloat(String(value)) < 0 && 'must not be negative';

const between = (low: number, high: number) => (value?: number) =>
  value !== undefined && (value < low || value > high) && `must be from ${low} to ${high}, but is ${value}`;

/** No two items may have the same value in this field, nor one that an item of `earlier` has. */
function usedOnce<T>(field: keyof T & string, items: readonly T[] = [], earlier: readonly T[] = []) {
  const values = [...earlier, ...items].map((item) => item[field]);
  const isRepeated = (item: T, index: number): boolean => values.indexOf(item[field]) < earlier.length + index;
  return new Map(items.map((item, index) => [index, { [field]: isRepeated(item, index) && 'is used twice' }]));
}

const PLACEHOLDER = /\{\{|\$[{(A-Z]/;
const STANDARD_RESOURCE = /^(cpu|memory|ephemeral-storage|hugepages-.+)$/;
const NO_RESOURCE = 'is no resource: write cpu, memory, ephemeral-storage, hugepages-SIZE, or a name with a domain';
const HANDLERS = ['exec', 'httpGet', 'tcpSocket', 'grpc'];
const SET_OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'];
const CRON_RANGE = String.raw`[\w*?]+(-\w+)?(/\d+)?`;
const CRON_FIELD = `,*${CRON_RANGE}(,+${CRON_RANGE})*,*`;
const CRON_DESCRIPTOR = String.raw`@(yearly|annually|monthly|weekly|daily|midnight|hourly|every \S+)`;
const CRON = new RegExp(String.raw`^(${CRON_DESCRIPTOR}|(${CRON_FIELD}\s+){4}${CRON_FIELD})$`);

/** A manifest may write a quantity as a number. */
const amount = (quantity: string | number = 0): bigint => milli(String(quantity));

function amountProblem(resource: string, quantity: string): string | false {
  if (amount(quantity) < 0n) return 'must not be negative';
  if (isExtendedResource(resource)) return amount(quantity) % 1000n !== 0n && 'must be a whole number';
  return !STANDARD_RESOURCE.test(resource) && NO_RESOURCE;
}

function againstLimit(resource: string, request: string, limit?: string): string | false {
  const isDevice = isExtendedResource(resource) && !resource.includes('kubernetes.io/');
  if (isDevice || resource.startsWith('hugepages-'))
    return (limit === undefined || amount(limit) !== amount(request)) && 'needs an equal limit';
  return limit !== undefined && amount(request) > amount(limit) && `is above its limit, ${limit}`;
}

function containerResources(resources?: k8s.V1ResourceRequirements): Rule<typeof resources> {
  const [requests, limits] = [resources?.requests, resources?.limits];
  const amounts = { requests: eachEntry(requests, amountProblem), limits: eachEntry(limits, amountProblem) };
  if (faultsBy(amounts, {}).length > 0) return amounts;
  const isMilli = /^\d+m$/.test(limits?.memory ?? '');
  return {
    requests: eachEntry(requests, (resource, request) => againstLimit(resource, request, own(limits, resource))),
    limits: { memory: isMilli && 'is in thousandths of a byte, so no container could start: write Mi' },
  };
}

/** `claimed` are the volumes that a StatefulSet adds. */
function mountsOf(spec: k8s.V1PodSpec | undefined, claimed: readonly (string | undefined)[] = []) {
  const volumes = [...(spec?.volumes ?? []).map(({ name }) => name), ...claimed];
  const isVolume = (name: string) => !volumes.includes(name) && `is ${quoted(name)}, and no volume is`;
  const mounts = (containers?: k8s.V1Container[]) =>
    eachItem(containers, ({ volumeMounts }) => ({ volumeMounts: eachItem(volumeMounts, () => ({ name: isVolume })) }));
  return { containers: mounts, initContainers: mounts };
}

const requirement =
  (...operators: string[]): Rule<k8s.V1NodeSelectorRequirement> =>
  ({ operator, values = [] }) => {
    if (!operators.includes(operator))
      return { operator: `must be one of ${operators.join(', ')}, but is ${quoted(operator)}` };
    const isBare = operator === 'Exists' || operator === 'DoesNotExist';
    return {
      key: [filled, labelKey],
      values: [
        isBare && values.length > 0 && `must be empty with ${operator}`,
        !isBare && values.length === 0 && `must not be empty with ${operator}`,
        ['Gt', 'Lt'].includes(operator) && values.length > 1 && `must be one value with ${operator}`,
      ],
    };
  };

const portNumber = between(1, 65_535);
const namedPort = (port: number | string) => (typeof port === 'number' ? portNumber(port) : portName(port || ' '));
const userId = between(0, 2 ** 31 - 1);
const keySelector = { name: [filled, subdomain], key: [filled, dataKey] };

type Controls = Partial<Pick<k8s.V1StatefulSetSpec, 'selector' | 'template' | 'volumeClaimTemplates'>>;

const COUNTS = ['replicas', 'parallelism', 'completions', 'backoffLimit', 'minReadySeconds', 'revisionHistoryLimit'];

function templateRule({ template, volumeClaimTemplates }: Controls, restartPolicies: string[]): Rule<Controls> {
  if (!template?.spec) return { template: { spec: given } };
  const claimed = volumeClaimTemplates?.map(({ metadata }) => metadata?.name);
  const isAllowed = restartPolicies.includes(template.spec.restartPolicy || 'Always');
  const restartPolicy = !isAllowed && `must be ${restartPolicies.join(' or ')}`;
  return [
    new Map(COUNTS.map((field) => [field, notNegative])),
    { template: { spec: { ...mountsOf(template.spec, claimed), restartPolicy } } },
  ];
}

function selectorProblem({ selector, template }: Controls): string | false {
  if (!selector || requirementsOf(selector).length === 0) return 'must not be empty';
  const matches = matchesSelector(selector, template?.metadata?.labels);
  return !matches && `does not match the template's labels: it wants ${describeSelector(selector)}`;
}

const controller = (spec: Controls) => [{ selector: selectorProblem(spec) }, templateRule(spec, ['Always'])];

const namedAs = (syntax: typeof subdomain, longest = Infinity) => ({
  metadata: { name: [syntax, (name = '') => name.length > longest && `must have at most ${longest} characters`] },
});
const workload = (syntax = subdomain, longest?: number) => ({ ...namedAs(syntax, longest), spec: given });

const strategy = ({ type = '', rollingUpdate }: { type?: string; rollingUpdate?: object }) => ({
  rollingUpdate: type && type !== 'RollingUpdate' && rollingUpdate && `cannot stand beside type ${type}`,
});
const step = (size: number | string = 0) =>
  (typeof size === 'string' ? !/^\d+%$/.test(size) : size < 0) && 'must be a count or a percentage';
const isZero = (size?: number | string): boolean => /^0+%?$/.test(String(size));

type Models = typeof k8s;
type RulesByType = {
  [Name in keyof Models as Name extends `V1${infer Type}` ? Type : never]?: Models[Name] extends new () => infer T
    ? Rule<T>
    : never;
};

/** By the name of a type. Each is given only a value that has passed its schema. */
const RULES: RulesByType = {
  ObjectMeta: {
    namespace: dnsLabel,
    labels: validLabels,
    annotations: (annotations) => eachEntry(annotations, (key) => labelKey(key.toLowerCase())),
  },
  LabelSelector: { matchLabels: validLabels },
  LabelSelectorRequirement: requirement(...SET_OPERATORS),

  Pod: [workload(), { spec: (spec) => mountsOf(spec) }],
  PodSpec: ({ containers, initContainers, volumes }) => ({
    containers: [filled, usedOnce('name', containers)],
    initContainers: usedOnce('name', initContainers, containers),
    volumes: usedOnce('name', volumes),
    nodeSelector: validLabels,
    nodeName: subdomain,
    priorityClassName: subdomain,
    runtimeClassName: subdomain,
    serviceAccountName: subdomain,
  }),
  Container: ({ image = '', volumeMounts }) => ({
    name: [filled, dnsLabel],
    image: [filled, (PLACEHOLDER.test(image) || /\s|^[/:]|[:@/]$/.test(image)) && `is no image: ${quoted(image)}`],
    resources: containerResources,
    volumeMounts: [eachItem(volumeMounts, () => ({ mountPath: filled })), usedOnce('mountPath', volumeMounts)],
  }),
  ContainerPort: { name: portName, containerPort: portNumber, hostPort: between(0, 65_535) },
  EnvVar: ({ value, valueFrom }) => ({
    name: filled,
    valueFrom: valueFrom && [
      value && 'cannot stand beside a value',
      Object.keys(valueFrom).length !== 1 && 'must have one source',
    ],
  }),
  SecretKeySelector: keySelector,
  ConfigMapKeySelector: keySelector,
  SecurityContext: { runAsUser: userId, runAsGroup: userId },
  PodSecurityContext: { runAsUser: userId, runAsGroup: userId, fsGroup: userId },
  Probe: (probe) => [
    HANDLERS.filter((key) => key in probe).length !== 1 && `must have one of ${HANDLERS.join(', ')}`,
    new Map(Object.keys(probe).map((field) => [field, notNegative])),
  ],
  HTTPGetAction: { port: namedPort },
  TCPSocketAction: { port: namedPort },
  Volume: (volume) => {
    const sources = Object.keys(volume).filter((key) => key !== 'name');
    return [{ name: [filled, dnsLabel] }, sources.length > 1 && `has more than one source: ${sources.join(', ')}`];
  },
  HostPathVolumeSource: { path: filled },
  EmptyDirVolumeSource: { sizeLimit: notNegative },
  ConfigMapVolumeSource: { name: filled },
  SecretVolumeSource: { secretName: filled },
  PersistentVolumeClaimVolumeSource: { claimName: filled },
  Toleration: ({ key, operator, value, effect, tolerationSeconds }) => ({
    key: labelKey,
    value: [labelValue, value && operator === 'Exists' && 'must be empty with Exists'],
    operator: !key && operator !== 'Exists' && 'must be Exists when there is no key',
    effect: tolerationSeconds !== undefined && effect !== 'NoExecute' && 'must be NoExecute with tolerationSeconds',
  }),
  NodeSelector: { nodeSelectorTerms: filled },
  NodeSelectorRequirement: requirement(...SET_OPERATORS, 'Gt', 'Lt'),
  PreferredSchedulingTerm: { weight: between(1, 100) },
  WeightedPodAffinityTerm: { weight: between(1, 100) },
  PodAffinityTerm: { topologyKey: [filled, labelKey] },
  TopologySpreadConstraint: {
    topologyKey: filled,
    whenUnsatisfiable: filled,
    maxSkew: (skew) => skew < 1 && 'must be at least 1',
  },

  Deployment: workload(),
  DeploymentSpec: controller,
  DeploymentStrategy: strategy,
  RollingUpdateDeployment: ({ maxSurge, maxUnavailable }) => ({
    maxSurge: step,
    maxUnavailable: [step, isZero(maxSurge) && isZero(maxUnavailable) && 'cannot be 0 with maxSurge 0'],
  }),
  ReplicaSet: workload(),
  ReplicaSetSpec: controller,
  ReplicationController: workload(),
  ReplicationControllerSpec: (spec) => controller(withLabelSelector(spec) as Controls) as Rule<object>,
  DaemonSet: workload(),
  DaemonSetSpec: controller,
  RollingUpdateDaemonSet: { maxSurge: step, maxUnavailable: step },
  // The server takes a longer name, and then refuses the label that its pods get.
  StatefulSet: workload(dnsLabel, 52),
  StatefulSetSpec: [controller, { serviceName: dnsLabel }],
  StatefulSetUpdateStrategy: strategy,
  RollingUpdateStatefulSetStrategy: { partition: notNegative },
  Job: workload(subdomain, 63),
  JobSpec: (spec) => [
    { selector: spec.selector && spec.manualSelector && selectorProblem(spec) },
    templateRule(spec, ['Never', 'OnFailure']),
  ],
  CronJob: workload(subdomain, 52),
  CronJobSpec: {
    schedule: (schedule) => !CRON.test(schedule.trim()) && 'must be five cron fields, such as "0 3 * * *"',
    jobTemplate: { spec: given },
  },

  Namespace: namedAs(dnsLabel),
  ConfigMap: namedAs(subdomain),
  Secret: namedAs(subdomain),
  PersistentVolumeClaim: namedAs(subdomain),
  PersistentVolumeClaimSpec: {
    accessModes: filled,
    resources: { requests: { storage: (size) => amount(size) <= 0n && 'must be a size above zero' } },
  },
  Service: namedAs(dnsLabel),
  ServiceSpec: ({ type, clusterIP }) => ({
    ports: clusterIP !== 'None' && type !== 'ExternalName' && filled,
    selector: validLabels,
  }),
  ServicePort: { name: dnsLabel, port: portNumber },
};

/** The rules of every type that the value is made of. It must have passed its schema. */
export function ruleFaults(value: unknown, shape: Shape, path: Path = []): Fault[] {
  const type = /^(?:core|meta|apps|batch)\.v1\.(\w+)$/.exec(shape.definition)?.[1] ?? '';
  const children = Array.isArray(value) ? [...value.entries()] : isMapping(value) ? Object.entries(value) : [];
  return [
    ...faultsBy(own<unknown>(RULES, type), value, undefined, path),
    ...children.flatMap(([key, child]) => (key === 'status' ? [] : ruleFaults(child, shape.at(key), [...path, key]))),
  ];
}
