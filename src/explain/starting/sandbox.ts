// Why the pod's sandbox cannot be set up: its memory limit, its network, the runtime, or its devices.
import { condense, describeEvent } from '../../events/condense.js';
import { SANDBOX } from '../../knowledge/signatures/kubelet.js';
import { interpret } from '../../knowledge/signatures/match.js';
import { present, type Some } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import type { KubeEvent, Quantity, Resources } from '../../model/kube/index.js';
import { milli } from '../../model/quantity.js';
import { defineCauses, type Finding } from '../finding.js';
import { heardIn } from '../ties/debt.js';
import { changeTemplate, eventsWith, type Start, type StartingContainer } from './start.js';

const CAUSES = defineCauses('start-up', {
  /**
   * A memory limit is below 1Mi, usually because `512m` (half a byte) was written for `512Mi`. Such a pod fits any
   * node, and the runtime's error does not mention memory. **Fix:** Write the unit as `Mi` or `Gi`.
   */
  MemoryLimitTooSmall: {},
  /**
   * The sandbox event blames the network plugin (CNI), or a lack of IP addresses. **Fix:** Check the plugin's pod on
   * that node, or add addresses.
   */
  PodNetworkFailed: { faultOfNode: true, owedBy: 'network agent' },
  /**
   * The runtime cannot create the pod's sandbox for another reason, such as a RuntimeClass handler that the node
   * lacks. **Fix:** Install the handler, or read the kubelet's and the runtime's logs.
   */
  SandboxFailed: { faultOfNode: true, owedBy: 'runtime installer' },
  /**
   * A `FailedPrepareDynamicResources` event says that an allocated device cannot be prepared. **Fix:** Check the
   * device driver's pod on that node.
   */
  DevicePreparationFailed: { waitHelps: null },
});

/** No runtime starts a process in less. */
const LEAST_MEMORY = milli('1Mi');
/** A bare number below this was hardly meant as MiB. The API server also stores `2000m` as `2`. */
const MOST_GIBIBYTES = 64;

const isTooSmall = (memory: Quantity | undefined): memory is Quantity =>
  milli(memory) > 0n && milli(memory) < LEAST_MEMORY;

const probablyMeant = (written: Quantity): Quantity =>
  `${parseFloat(written)}${Number(written) < MOST_GIBIBYTES ? 'Gi' : 'Mi'}`;

function correction(start: Start, title: string, resources: Resources, container?: StartingContainer): Proposal {
  const amounts = (['requests', 'limits'] as const).flatMap((list) => {
    const written = resources[list]?.memory;
    return isTooSmall(written) ? [[list, { memory: probablyMeant(written) }] as const] : [];
  });
  const patch = { resources: Object.fromEntries(amounts) };
  const lines = ['resources:', ...amounts.map(([list, { memory }]) => `  ${list}: {memory: ${memory}}`)];
  if (!container) return changeTemplate(start, patch, { title, yaml: lines.join('\n') });
  const [list, { name }] = [container.init ? 'initContainers' : 'containers', container.spec];
  const yaml = [`${list}:\n  - name: ${name}`, ...lines].join('\n    ');
  return changeTemplate(start, { [list]: [{ name, ...patch }] }, { title, yaml });
}

/** Of a container, or else of the pod as a whole. */
function tinyMemory(start: Start, container?: StartingContainer): Finding | undefined {
  const { resources = {} } = container?.spec ?? start.pod.spec;
  const limit = resources.limits?.memory;
  if (!isTooSmall(limit)) return undefined;
  const unit = limit.endsWith('m') ? ': m means thousandths, and mebibytes are Mi' : '';
  const [event] = eventsWith(start, 'FailedCreatePodSandBox', 'FailedCreatePodContainer');
  return CAUSES.MemoryLimitTooSmall({
    headline: `its memory limit, written ${limit}, is too small for anything to start`,
    message: `The memory limit of ${container?.title ?? 'the pod'} is ${Number(milli(limit)) / 1000} bytes${unit}.`,
    evidence: event && `${event.reason ?? ''} on ${start.nodeName}: ${condense(event.message ?? '')}`,
    advice: correction(start, `write the memory as ${probablyMeant(limit)}, if that was meant`, resources, container),
  });
}

/** With too little memory, the runtime fails with an error that does not point to it. */
function failedSandbox(start: Start, lacksMemory: boolean): Finding | undefined {
  const [event] = eventsWith(start, 'FailedCreatePodSandBox', 'FailedCreatePodContainer', 'NetworkNotReady');
  const [node, runtimeClass] = [start.nodeName, start.pod.spec.runtimeClassName];
  const { isKnown, kind, code, details } = interpret(SANDBOX, event?.message ?? '', { node, runtimeClass });
  if (!event || (lacksMemory && !isKnown)) return undefined;
  const role = CAUSES[code].traits.owedBy;
  return CAUSES[code]({
    ...details,
    message: describeEvent(event),
    culprit: `Node/${node}`,
    heard: heardIn(event, 'the kubelet', kind === 'explained'),
    debt: isKnown && role ? { role, nodes: [node] } : undefined,
  });
}

function unpreparedDevices(event: KubeEvent, { nodeName: node }: Start): Finding {
  const { message = '' } = event;
  const program = /\bdriver(?: name)?:? "?([\w-]+(?:\.[\w-]+)+)/.exec(message)?.[1];
  const calls = [{ args: ['get', 'pods', '-A', `--field-selector=spec.nodeName=${node}`] }];
  return CAUSES.DevicePreparationFailed({
    headline: `the device driver on ${node} cannot prepare its devices`,
    message: condense(message),
    culprit: `Node/${node}`,
    heard: heardIn(event, 'the kubelet'),
    debt: { role: 'device driver', program, nodes: [node] },
    advice: { title: "have an administrator check the device driver's pod there", calls },
  });
}

export function sandboxFaults(start: Start): Some<Finding> {
  const tiny = present([undefined, ...start.containers].map((container) => tinyMemory(start, container)));
  const [ofDevices] = eventsWith(start, 'FailedPrepareDynamicResources');
  return [...tiny, failedSandbox(start, tiny.length > 0), ofDevices && unpreparedDevices(ofDevices, start)];
}
