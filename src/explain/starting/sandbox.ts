import { condense } from '../../events/condense.js';
import { sandboxFaultIn, type SandboxFault } from '../../events/kubelet.js';
import { defineCauses, type CauseDefinition, type Detector, type FindingDetails } from '../finding.js';
import { eventsWith, listNodePods, type Start } from './start.js';

const CAUSES = defineCauses('start-up', {
  /**
   * The sandbox event blames the network plugin (CNI), or a lack of IP addresses. **Fix:** Check the plugin's pod on
   * that node, or add addresses.
   */
  PodNetworkFailed: {},
  /**
   * The runtime cannot create the pod's sandbox for another reason, such as a RuntimeClass handler that the node
   * lacks. **Fix:** Install the handler, or read the kubelet's and the runtime's logs.
   */
  SandboxFailed: { waitsFor: ['runtimeInstaller'] },
});

type SandboxFinding = Pick<FindingDetails, 'headline' | 'advice'> & { cause: CauseDefinition };

function read(fault: SandboxFault | undefined, start: Start): SandboxFinding {
  const { nodeName, pod } = start;
  switch (fault) {
    case 'addresses':
      return {
        cause: CAUSES.PodNetworkFailed,
        headline: `the network plugin on ${nodeName} has no IP address for it`,
        advice: [{ title: `have an administrator free or add addresses in the pod range or subnet of ${nodeName}` }],
      };
    case 'network':
      return {
        cause: CAUSES.PodNetworkFailed,
        headline: `the network plugin (CNI) on ${nodeName} cannot set up its network`,
        advice: [{ title: `have an administrator check the network plugin's pod there`, calls: [listNodePods(start)] }],
      };
    case 'runtimeHandler':
      return {
        cause: CAUSES.SandboxFailed,
        headline: `${nodeName} lacks the runtime that RuntimeClass ${pod.spec.runtimeClassName ?? 'of the pod'} names`,
        advice: [
          { title: "install the runtime there, or have the RuntimeClass's scheduling select nodes that have it" },
        ],
      };
    case undefined:
      return {
        cause: CAUSES.SandboxFailed,
        headline: `the container runtime on ${nodeName} cannot create its sandbox`,
        advice: [{ title: `have an administrator read the kubelet's and the runtime's logs on ${nodeName}` }],
      };
  }
}

export const failedSandbox: Detector<Start> = {
  causes: CAUSES,
  detect(start, earlier) {
    const [event] = eventsWith(start, 'FailedCreatePodSandBox', 'FailedCreatePodContainer', 'NetworkNotReady');
    if (!event) return [];
    const { reason = '', message = '' } = event;
    const fault = sandboxFaultIn(message);
    if (!fault && earlier.some(({ traits }) => traits.breaksSandbox)) return [];
    const culprit = `Node/${start.nodeName}`;
    const { cause, ...details } = read(fault, start);
    return [cause({ ...details, message: `${reason}: ${condense(message)}`, culprit, waitHelps: null })];
  },
};
