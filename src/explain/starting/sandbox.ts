import { condense } from '../../events/condense.js';
import { DEVICE_DRIVER, SANDBOX } from '../../knowledge/signatures/kubelet.js';
import { interpret } from '../../knowledge/signatures/match.js';
import { own } from '../../model/collections.js';
import type { Quantity, ResourceList, Resources } from '../../model/kube/index.js';
import { milli } from '../../model/quantity.js';
import { specCulprit } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { heardIn, type Debt } from '../ties/debt.js';
import { changeTemplate, eventsWith, nameContainer, type Start, type StartingContainer } from './start.js';

const CAUSES = defineCauses('start-up', {
  /**
   * A memory limit is below 1Mi, usually because `512m` (half a byte) was written for `512Mi`. Such a pod fits any
   * node, and the runtime's error does not mention memory. **Fix:** Write the unit as `Mi` or `Gi`.
   */
  MemoryLimitTooSmall: { breaksSandbox: true },
  /**
   * The sandbox event blames the network plugin (CNI), or a lack of IP addresses. **Fix:** Check the plugin's pod on
   * that node, or add addresses.
   */
  PodNetworkFailed: { faultOfNode: true },
  /**
   * The runtime cannot create the pod's sandbox for another reason, such as a RuntimeClass handler that the node
   * lacks. **Fix:** Install the handler, or read the kubelet's and the runtime's logs.
   */
  SandboxFailed: { faultOfNode: true },
  /**
   * A `FailedPrepareDynamicResources` event says that an allocated device cannot be prepared. **Fix:** Check the
   * device driver's pod on that node.
   */
  DevicePreparationFailed: {},
});

/** No runtime starts a process in less. */
const LEAST_MEMORY = milli('1Mi');
/** A bare number below this was hardly meant as MiB. The API server also stores `2000m` as `2`. */
const MOST_GIBIBYTES = 64;

function tooSmall(list: ResourceList | undefined): Quantity | undefined {
  const memory = own(list, 'memory');
  return milli(memory) > 0n && milli(memory) < LEAST_MEMORY ? memory : undefined;
}

function probablyMeant(written: Quantity): Quantity {
  const number = parseFloat(written);
  return `${number}${Number(written) < MOST_GIBIBYTES ? 'Gi' : 'Mi'}`;
}

function correction(resources: Resources, container: StartingContainer | undefined): { patch: object; yaml: string } {
  const amounts = (['requests', 'limits'] as const).flatMap((list) => {
    const written = tooSmall(resources[list]);
    return written ? [[list, { memory: probablyMeant(written) }] as const] : [];
  });
  const patch = { resources: Object.fromEntries(amounts) };
  const lines = ['resources:', ...amounts.map(([list, { memory }]) => `  ${list}: {memory: ${memory}}`)];
  if (!container) return { patch, yaml: lines.join('\n') };
  const [list, { name }] = [container.init ? 'initContainers' : 'containers', container.spec];
  return {
    patch: { [list]: [{ name, ...patch }] },
    yaml: [`${list}:`, `  - name: ${name}`, ...lines.map((line) => `    ${line}`)].join('\n'),
  };
}

function checkMemory(start: Start, resources: Resources = {}, container?: StartingContainer): Finding[] {
  const limit = tooSmall(resources.limits);
  if (!limit) return [];
  const bytes = `${Number(milli(limit)) / 1000} bytes`;
  const unit = limit.endsWith('m') ? ': m means thousandths, and mebibytes are Mi' : '';
  const [event] = eventsWith(start, 'FailedCreatePodSandBox', 'FailedCreatePodContainer');
  const title = `write the memory as ${probablyMeant(limit)}, if that was meant`;
  return [
    CAUSES.MemoryLimitTooSmall({
      headline: `its memory limit, written ${limit}, is too small for anything to start`,
      message: `The memory limit of ${container ? nameContainer(container) : 'the pod'} is ${bytes}${unit}.`,
      evidence: event ? [`${event.reason ?? ''} on ${start.nodeName}: ${condense(event.message ?? '')}`] : [],
      culprit: specCulprit(start),
      advice: [changeTemplate(start, { title, ...correction(resources, container) })],
    }),
  ];
}

export const tinyMemory: Detector<Start> = {
  causes: CAUSES,
  detect: (start) => [
    ...checkMemory(start, start.pod.spec.resources),
    ...start.containers.flatMap((container) => checkMemory(start, container.spec.resources, container)),
  ],
};

export const failedSandbox: Detector<Start> = {
  causes: CAUSES,
  detect(start, earlier) {
    const [event] = eventsWith(start, 'FailedCreatePodSandBox', 'FailedCreatePodContainer', 'NetworkNotReady');
    if (!event) return [];
    const { reason = '', message = '' } = event;
    const { nodeName: node, pod } = start;
    const { isKnown, kind, code, details } = interpret(SANDBOX, message, {
      node,
      runtimeClass: pod.spec.runtimeClassName,
    });
    if (!isKnown && earlier.some(({ traits }) => traits.breaksSandbox)) return [];
    const isNetwork = code === 'PodNetworkFailed';
    return [
      CAUSES[code]({
        ...details,
        message: `${reason}: ${condense(message)}`,
        culprit: `Node/${node}`,
        heard: heardIn(event, 'the kubelet', kind === 'explained'),
        debt:
          isNetwork || isKnown ? { role: isNetwork ? 'network agent' : 'runtime installer', nodes: [node] } : undefined,
      }),
    ];
  },
};

export const unpreparedDevices: Detector<Start> = {
  causes: CAUSES,
  detect(start) {
    const [event] = eventsWith(start, 'FailedPrepareDynamicResources');
    if (!event) return [];
    const { code, details } = interpret(DEVICE_DRIVER, event.message ?? '', { node: start.nodeName });
    const { message = '' } = event;
    const program = /\bdriver(?: name)?:? "?([\w-]+(?:\.[\w-]+)+)/.exec(message)?.[1];
    const debt: Debt = { role: 'device driver', program, nodes: [start.nodeName] };
    return [
      CAUSES[code]({
        ...details,
        message: condense(message),
        culprit: `Node/${start.nodeName}`,
        heard: heardIn(event, 'the kubelet'),
        debt,
      }),
    ];
  },
};
