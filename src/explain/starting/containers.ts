import { condense } from '../../events/condense.js';
import { missingConfigIn } from '../../events/kubelet.js';
import { specCulprit } from '../case.js';
import { defineCauses, type Detector } from '../finding.js';
import { nameContainer, waitingWith, type Start } from './start.js';

const CAUSES = defineCauses('start-up', {
  /**
   * The kubelet or the runtime refuses to create a container, for example because `runAsNonRoot` is set and the image
   * runs as root. **Fix:** Correct what the quoted error names.
   */
  ContainerCreationFailed: {},
});

const WAITING = [
  'CreateContainerConfigError',
  'CreateContainerError',
  'RunContainerError',
  'PreCreateHookError',
  'PreStartHookError',
];

const NEXT_STEPS: readonly (readonly [RegExp, string])[] = [
  [/runAsNonRoot/, 'set securityContext.runAsUser to a number other than 0, or use an image that has such a user'],
  [/executable file not found|no command specified/, "correct the container's command"],
  [/subPath/, "correct the volume mount's subPath"],
];

export const refusedContainers: Detector<Start> = {
  causes: CAUSES,
  detect: (start) =>
    waitingWith(start, ...WAITING)
      .filter(({ message }) => missingConfigIn(message).length === 0)
      .map((container) => {
        const next = NEXT_STEPS.find(([pattern]) => pattern.test(container.message))?.[1];
        return CAUSES.ContainerCreationFailed({
          headline: `its ${nameContainer(container)} cannot be created`,
          message: `${container.reason}: ${condense(container.message) || 'the kubelet gives no reason.'}`,
          culprit: specCulprit(start),
          waitHelps: next ? undefined : null,
          advice: [{ title: next ?? `correct what the error names, or read the runtime's log on ${start.nodeName}` }],
        });
      }),
};
