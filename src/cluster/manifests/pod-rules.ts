// What the API server demands of a pod beyond its schema.
import type { Labels, Requirement } from '../../model/kube/index.js';
import { isExtendedResource, milli } from '../../model/quantity.js';
import {
  between,
  fault,
  labelFaults,
  notNegative,
  quoted,
  required,
  requirementFaults,
  syntaxFaults,
  under,
  type Fault,
} from './faults.js';

type WrittenQuantities = Record<string, string | number>;

interface WrittenContainer {
  name: string;
  image?: string;
  resources?: { requests?: WrittenQuantities; limits?: WrittenQuantities };
  volumeMounts?: { name: string; mountPath: string }[];
}

export interface WrittenPodSpec {
  containers: WrittenContainer[];
  initContainers?: WrittenContainer[];
  volumes?: { name: string }[];
  nodeSelector?: Labels;
  restartPolicy?: string;
  nodeName?: string;
  priorityClassName?: string;
  runtimeClassName?: string;
  serviceAccountName?: string;
}

const MAX_PORT = 65_535;
const PLACEHOLDER = /\{\{|\$[{(A-Z]/;
const STANDARD_RESOURCE = /^(cpu|memory|ephemeral-storage|hugepages-.+)$/;
const HANDLERS = ['exec', 'httpGet', 'tcpSocket', 'grpc'];
export const SET_OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'];

function resourceFaults({ requests = {}, limits = {} }: NonNullable<WrittenContainer['resources']>): Fault[] {
  const amount = (quantity: string | number | undefined): bigint => milli(String(quantity ?? 0));
  const each = Object.entries({ requests, limits }).flatMap(([side, amounts]) =>
    Object.entries(amounts).flatMap(([name, quantity]) => [
      ...fault(amount(quantity) < 0n, [side, name], 'must not be negative'),
      ...(isExtendedResource(name)
        ? fault(amount(quantity) % 1000n !== 0n, [side, name], 'must be a whole number')
        : fault(
            !STANDARD_RESOURCE.test(name),
            [side, name],
            'is no resource: write cpu, memory, ephemeral-storage, hugepages-SIZE, or a name with a domain',
          )),
    ]),
  );
  const againstLimits = Object.entries(requests).flatMap(([name, request]) => {
    const limit = limits[name];
    const isExact = (isExtendedResource(name) && !name.includes('kubernetes.io/')) || name.startsWith('hugepages-');
    return isExact
      ? fault(limit === undefined || amount(limit) !== amount(request), ['requests', name], 'needs an equal limit')
      : fault(
          limit !== undefined && amount(request) > amount(limit),
          ['requests', name],
          `is above its limit, ${limit ?? ''}`,
        );
  });
  return each.length > 0 ? each : againstLimits;
}

const repeats = (names: readonly string[], at: number): boolean => names.indexOf(names[at] ?? '') < at;

function containerFaults({ name, image, resources = {}, volumeMounts = [] }: WrittenContainer): Fault[] {
  const paths = volumeMounts.map(({ mountPath }) => mountPath);
  return [
    ...required(name, 'name'),
    ...syntaxFaults('dnsLabel', name, 'name'),
    ...required(image, 'image'),
    ...fault(
      image && (PLACEHOLDER.test(image) || /\s|^[/:]|[:@/]$/.test(image)),
      ['image'],
      `is no image: ${quoted(image ?? '')}`,
    ),
    ...under(['resources'], resourceFaults(resources)),
    ...fault(
      /^\d+m$/.test(String(resources.limits?.memory)),
      ['resources', 'limits', 'memory'],
      'is in thousandths of a byte, so no container could start: write Mi',
    ),
    ...paths.flatMap((path, i) => [
      ...required(path, 'volumeMounts', i, 'mountPath'),
      ...fault(repeats(paths, i), ['volumeMounts', i, 'mountPath'], 'is used twice'),
    ]),
  ];
}

const containersOf = ({ containers, initContainers = [] }: WrittenPodSpec) =>
  Object.entries({ containers, initContainers }).flatMap(([list, items]) =>
    items.map((container, i) => ({ container, path: [list, i] })),
  );

/** `claimed` are the volumes that a StatefulSet adds. */
export function mountFaults(spec: WrittenPodSpec, claimed: readonly (string | undefined)[] = []): Fault[] {
  const volumes = [...(spec.volumes ?? []).map(({ name }) => name), ...claimed];
  return containersOf(spec).flatMap(({ container, path }) =>
    (container.volumeMounts ?? []).flatMap(({ name }, i) =>
      fault(!volumes.includes(name), [...path, 'volumeMounts', i, 'name'], `is ${quoted(name)}, and no volume is`),
    ),
  );
}

function podSpecFaults(spec: WrittenPodSpec): Fault[] {
  const containers = containersOf(spec);
  const names = containers.map(({ container }) => container.name);
  const volumes = (spec.volumes ?? []).map(({ name }) => name);
  return [
    ...required(spec.containers, 'containers'),
    ...containers.flatMap(({ path }, i) => fault(repeats(names, i), [...path, 'name'], 'is used twice')),
    ...volumes.flatMap((_, i) => fault(repeats(volumes, i), ['volumes', i, 'name'], 'is used twice')),
    ...labelFaults(spec.nodeSelector, 'nodeSelector'),
    ...(['nodeName', 'priorityClassName', 'runtimeClassName', 'serviceAccountName'] as const).flatMap((key) =>
      syntaxFaults('subdomain', spec[key], key),
    ),
  ];
}

const portFaults = ({ port }: { port: number | string }): Fault[] =>
  typeof port === 'number' ? between(1, MAX_PORT, port, 'port') : syntaxFaults('portName', port || ' ', 'port');

const weightFaults = ({ weight }: { weight: number }): Fault[] => between(1, 100, weight, 'weight');

const topologyKeyFaults = ({ topologyKey }: { topologyKey: string }): Fault[] => required(topologyKey, 'topologyKey');

const identityFaults = (context: Record<string, number>): Fault[] =>
  ['runAsUser', 'runAsGroup', 'fsGroup'].flatMap((key) => between(0, 2 ** 31 - 1, context[key], key));

const keySelectorFaults = ({ name, key }: { name?: string; key: string }): Fault[] => [
  ...required(name, 'name'),
  ...syntaxFaults('subdomain', name, 'name'),
  ...required(key, 'key'),
  ...syntaxFaults('dataKey', key, 'key'),
];

/** By the name of a definition. Each gets a value that its schema has passed. */
export const POD_RULES = {
  'core.v1.PodSpec': podSpecFaults,
  'core.v1.Container': containerFaults,
  'core.v1.ContainerPort': (port: { name?: string; containerPort: number; hostPort?: number }) => [
    ...syntaxFaults('portName', port.name, 'name'),
    ...between(1, MAX_PORT, port.containerPort, 'containerPort'),
    ...between(0, MAX_PORT, port.hostPort, 'hostPort'),
  ],
  'core.v1.EnvVar': ({ name, value, valueFrom }: { name: string; value?: string; valueFrom?: object }) => [
    ...required(name, 'name'),
    ...fault(value && valueFrom, ['valueFrom'], 'cannot stand beside a value'),
    ...fault(valueFrom && Object.keys(valueFrom).length !== 1, ['valueFrom'], 'must have one source'),
  ],
  'core.v1.SecretKeySelector': keySelectorFaults,
  'core.v1.ConfigMapKeySelector': keySelectorFaults,
  'core.v1.HostPathVolumeSource': ({ path }: { path: string }) => required(path, 'path'),
  'core.v1.EmptyDirVolumeSource': (source: object) => notNegative(source, 'sizeLimit'),
  'core.v1.SecurityContext': identityFaults,
  'core.v1.PodSecurityContext': identityFaults,
  'core.v1.Probe': (probe: object) => [
    ...fault(HANDLERS.filter((key) => key in probe).length !== 1, [], `must have one of ${HANDLERS.join(', ')}`),
    ...notNegative(probe, ...Object.keys(probe)),
  ],
  'core.v1.HTTPGetAction': portFaults,
  'core.v1.TCPSocketAction': portFaults,
  'core.v1.Volume': ({ name, ...sources }: { name: string }) => [
    ...required(name, 'name'),
    ...syntaxFaults('dnsLabel', name, 'name'),
    ...fault(Object.keys(sources).length > 1, [], `has more than one source: ${Object.keys(sources).join(', ')}`),
  ],
  'core.v1.ConfigMapVolumeSource': ({ name }: { name?: string }) => required(name, 'name'),
  'core.v1.SecretVolumeSource': ({ secretName }: { secretName?: string }) => required(secretName, 'secretName'),
  'core.v1.PersistentVolumeClaimVolumeSource': ({ claimName }: { claimName: string }) =>
    required(claimName, 'claimName'),
  'core.v1.Toleration': (it: { key?: string; operator?: string; value?: string; effect?: string }) => [
    ...syntaxFaults('labelKey', it.key, 'key'),
    ...syntaxFaults('labelValue', it.value, 'value'),
    ...fault(!it.key && it.operator !== 'Exists', ['operator'], 'must be Exists when there is no key'),
    ...fault(it.value && it.operator === 'Exists', ['value'], 'must be empty with Exists'),
    ...fault(
      'tolerationSeconds' in it && it.effect !== 'NoExecute',
      ['effect'],
      'must be NoExecute with tolerationSeconds',
    ),
  ],
  'core.v1.NodeSelector': ({ nodeSelectorTerms }: { nodeSelectorTerms: unknown[] }) =>
    required(nodeSelectorTerms, 'nodeSelectorTerms'),
  'core.v1.NodeSelectorRequirement': (requirement: Requirement) =>
    requirementFaults(requirement, [...SET_OPERATORS, 'Gt', 'Lt']),
  'core.v1.PreferredSchedulingTerm': weightFaults,
  'core.v1.WeightedPodAffinityTerm': weightFaults,
  'core.v1.PodAffinityTerm': (term: { topologyKey: string }) => [
    ...topologyKeyFaults(term),
    ...syntaxFaults('labelKey', term.topologyKey, 'topologyKey'),
  ],
  'core.v1.TopologySpreadConstraint': (it: { maxSkew: number; topologyKey: string; whenUnsatisfiable: string }) => [
    ...topologyKeyFaults(it),
    ...required(it.whenUnsatisfiable, 'whenUnsatisfiable'),
    ...fault(it.maxSkew < 1, ['maxSkew'], 'must be at least 1'),
  ],
};
