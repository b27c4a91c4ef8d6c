// What the API server demands beyond the schema, of workloads and of what they are deployed with.
import type { Labels, LabelSelector, Requirement } from '../../model/kube/index.js';
import { isMapping } from '../../model/kube/values.js';
import { withLabelSelector } from '../../model/kube/workloads.js';
import { milli } from '../../model/quantity.js';
import { describeSelector, matchesSelector, requirementsOf } from '../../model/selectors.js';
import {
  between,
  fault,
  labelFaults,
  notNegative,
  required,
  requirementFaults,
  syntaxFaults,
  under,
  type Fault,
} from './faults.js';
import { childOf, definitionName, type ApiSchemas, type JsonSchema } from './openapi.js';
import { mountFaults, POD_RULES, SET_OPERATORS, type WrittenPodSpec } from './pod-rules.js';

interface Metadata {
  name?: string;
  namespace?: string;
  labels?: Labels;
  annotations?: Labels;
}

interface WrittenControllerSpec {
  selector?: LabelSelector;
  template?: { metadata?: Metadata; spec?: WrittenPodSpec };
  volumeClaimTemplates?: { metadata?: Metadata }[];
}

interface WrittenObject {
  metadata?: Metadata;
  spec?: object;
}

const COUNTS = ['replicas', 'parallelism', 'completions', 'backoffLimit', 'minReadySeconds', 'revisionHistoryLimit'];
const CRON_RANGE = String.raw`[\w*?]+(-\w+)?(/\d+)?`;
const CRON_FIELD = `,*${CRON_RANGE}(,+${CRON_RANGE})*,*`;
const CRON_DESCRIPTOR = String.raw`@(yearly|annually|monthly|weekly|daily|midnight|hourly|every \S+)`;
const CRON = new RegExp(String.raw`^(${CRON_DESCRIPTOR}|(${CRON_FIELD}\s+){4}${CRON_FIELD})$`);

function templateFaults(controls: WrittenControllerSpec, restartPolicies: readonly string[]): Fault[] {
  const spec = controls.template?.spec;
  if (!spec) return fault(true, ['template', 'spec'], 'is missing');
  const claimed = controls.volumeClaimTemplates?.map(({ metadata }) => metadata?.name);
  const policy = spec.restartPolicy || 'Always';
  return [
    ...notNegative(controls, ...COUNTS),
    ...under(
      ['template', 'spec'],
      [
        ...mountFaults(spec, claimed),
        ...fault(!restartPolicies.includes(policy), ['restartPolicy'], `must be ${restartPolicies.join(' or ')}`),
      ],
    ),
  ];
}

function selectorFaults({ selector = {}, template }: WrittenControllerSpec): Fault[] {
  if (requirementsOf(selector).length === 0) return fault(true, ['selector'], 'must not be empty');
  const problem = `does not match the template's labels: it wants ${describeSelector(selector)}`;
  return fault(!matchesSelector(selector, template?.metadata?.labels), ['selector'], problem);
}

const controllerFaults = (controls: WrittenControllerSpec): Fault[] => [
  ...selectorFaults(controls),
  ...templateFaults(controls, ['Always']),
];

const named =
  (as: 'dnsLabel' | 'subdomain', longest = Infinity) =>
  ({ metadata: { name = '' } = {} }: WrittenObject): Fault[] => [
    ...syntaxFaults(as, name, 'metadata', 'name'),
    ...fault(name.length > longest, ['metadata', 'name'], `must have at most ${longest} characters`),
  ];

const withSpec =
  (nameFaults = named('subdomain')) =>
  (object: WrittenObject): Fault[] => [...nameFaults(object), ...fault(!object.spec, ['spec'], 'is missing')];

const isZero = (amount: number | string | undefined): boolean => /^0+%?$/.test(String(amount));

const strategyFaults = ({ type, rollingUpdate }: { type?: string; rollingUpdate?: object }): Fault[] =>
  fault(type && type !== 'RollingUpdate' && rollingUpdate, ['rollingUpdate'], `cannot stand beside type ${type ?? ''}`);

const stepFaults = (steps: { maxSurge?: number | string; maxUnavailable?: number | string }): Fault[] =>
  Object.entries(steps).flatMap(([key, step]) =>
    fault(typeof step === 'string' ? !/^\d+%$/.test(step) : step < 0, [key], 'must be a count or a percentage'),
  );

const RULES: Readonly<Record<string, (value: never) => Fault[]>> = {
  ...POD_RULES,
  'meta.v1.ObjectMeta': ({ namespace, labels, annotations = {} }: Metadata) => [
    ...syntaxFaults('dnsLabel', namespace, 'namespace'),
    ...labelFaults(labels, 'labels'),
    ...Object.keys(annotations).flatMap((key) => syntaxFaults('labelKey', key.toLowerCase(), 'annotations', key)),
  ],
  'meta.v1.LabelSelector': ({ matchLabels }: LabelSelector) => labelFaults(matchLabels, 'matchLabels'),
  'meta.v1.LabelSelectorRequirement': (requirement: Requirement) => requirementFaults(requirement, SET_OPERATORS),
  'core.v1.Pod': (pod: WrittenObject & { spec?: WrittenPodSpec }) => [
    ...withSpec()(pod),
    ...under(['spec'], pod.spec ? mountFaults(pod.spec) : []),
  ],
  'apps.v1.Deployment': withSpec(),
  'apps.v1.ReplicaSet': withSpec(),
  'core.v1.ReplicationController': withSpec(),
  'apps.v1.DaemonSet': withSpec(),
  // The server takes a longer name, and then refuses the label that its pods get.
  'apps.v1.StatefulSet': withSpec(named('dnsLabel', 52)),
  'batch.v1.Job': withSpec(named('subdomain', 63)),
  'batch.v1.CronJob': withSpec(named('subdomain', 52)),
  'core.v1.PersistentVolumeClaim': named('subdomain'),
  'core.v1.ConfigMap': named('subdomain'),
  'core.v1.Secret': named('subdomain'),
  'core.v1.Service': named('dnsLabel'),
  'core.v1.Namespace': named('dnsLabel'),
  'apps.v1.DeploymentSpec': controllerFaults,
  'apps.v1.ReplicaSetSpec': controllerFaults,
  'core.v1.ReplicationControllerSpec': (spec: object) => controllerFaults(withLabelSelector(spec) as object),
  'apps.v1.StatefulSetSpec': (spec: WrittenControllerSpec & { serviceName?: string }) => [
    ...controllerFaults(spec),
    ...syntaxFaults('dnsLabel', spec.serviceName, 'serviceName'),
  ],
  'apps.v1.RollingUpdateStatefulSetStrategy': (steps: object) => notNegative(steps, 'partition'),
  'apps.v1.DaemonSetSpec': controllerFaults,
  'batch.v1.JobSpec': (spec: WrittenControllerSpec) => [
    ...(spec.selector && 'manualSelector' in spec && spec.manualSelector ? selectorFaults(spec) : []),
    ...templateFaults(spec, ['Never', 'OnFailure']),
  ],
  'batch.v1.CronJobSpec': ({ schedule, jobTemplate }: { schedule: string; jobTemplate: WrittenObject }) => [
    ...fault(!CRON.test(schedule.trim()), ['schedule'], 'must be five cron fields, such as "0 3 * * *"'),
    ...fault(!jobTemplate.spec, ['jobTemplate', 'spec'], 'is missing'),
  ],
  'apps.v1.DeploymentStrategy': strategyFaults,
  'apps.v1.StatefulSetUpdateStrategy': strategyFaults,
  'apps.v1.RollingUpdateDaemonSet': stepFaults,
  'apps.v1.RollingUpdateDeployment': (steps: Parameters<typeof stepFaults>[0]) => [
    ...stepFaults(steps),
    ...fault(isZero(steps.maxSurge) && isZero(steps.maxUnavailable), ['maxUnavailable'], 'cannot be 0 with maxSurge 0'),
  ],
  'core.v1.PersistentVolumeClaimSpec': (spec: { accessModes?: string[]; resources?: { requests?: Labels } }) => [
    ...required(spec.accessModes, 'accessModes'),
    ...fault(
      milli(String(spec.resources?.requests?.storage ?? 0)) <= 0n,
      ['resources', 'requests', 'storage'],
      'must be a size above zero',
    ),
  ],
  'core.v1.ServicePort': ({ name, port }: { name?: string; port: number }) => [
    ...syntaxFaults('dnsLabel', name, 'name'),
    ...between(1, 65_535, port, 'port'),
  ],
  'core.v1.ServiceSpec': (spec: { type?: string; clusterIP?: string; ports?: unknown[]; selector?: Labels }) => [
    ...(spec.clusterIP === 'None' || spec.type === 'ExternalName' ? [] : required(spec.ports, 'ports')),
    ...labelFaults(spec.selector, 'selector'),
  ],
};

/** The rules of every definition that the value is made of. It must have passed its schema. */
export function ruleFaults(value: unknown, schema: JsonSchema, schemas: ApiSchemas): Fault[] {
  const children = Array.isArray(value) ? [...value.entries()] : isMapping(value) ? Object.entries(value) : [];
  return [
    ...(RULES[definitionName(schema) ?? '']?.(value as never) ?? []),
    ...children.flatMap(([key, child]) =>
      key === 'status' ? [] : under([key], ruleFaults(child, childOf(schema, key, schemas), schemas)),
    ),
  ];
}
