import { condense } from '../../events/condense.js';
import { backedOffImageIn, missingConfigIn } from '../../events/kubelet.js';
import { CONTAINER_CREATION, IMAGE_PULL } from '../../knowledge/signatures/kubelet.js';
import { interpret } from '../../knowledge/signatures/match.js';
import { own, sortBy, uniqueBy } from '../../model/collections.js';
import { listOf } from '../../model/prose.js';
import { isPasted } from '../../model/unprinted.js';
import { ARCH } from '../../model/well-known-labels.js';
import { specCulprit } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { eventsWith, nameContainer, waitingWith, type Start, type WaitingContainer } from './start.js';

const CAUSES = defineCauses('start-up', {
  /**
   * The registry has no such image or tag, or the node lacks it and `imagePullPolicy` is `Never`. While the status
   * says only `ImagePullBackOff`, the registry's answer is taken from the earlier event. The image may be that of an
   * image volume. **Fix:** Push the image, or correct its name.
   */
  ImageNotFound: {},
  /**
   * The registry refuses the pull. The pod's pull Secrets are named. Many registries answer the same for a repository
   * that does not exist. **Fix:** Check the name, then the pull Secret.
   */
  ImagePullDenied: {},
  /**
   * The container is waiting with `InvalidImageName`, or CRI-O refuses a name without a registry. **Fix:** Correct
   * the name.
   */
  ImageNameInvalid: {},
  /**
   * The pull fails for another reason: no build for the node's platform, a rate limit, a certificate, the network, a
   * full disk, an incomplete copy on the node, or an answer that has expired. **Fix:** Follow the quoted answer.
   */
  ImagePullFailed: {},
  /**
   * The kubelet or the runtime refuses to create a container, for example because `runAsNonRoot` is set and the image
   * runs as root. **Fix:** Correct what the quoted error names.
   */
  ContainerCreationFailed: {},
});

const PULL_FAILURES = [
  'ErrImagePull',
  'ImagePullBackOff',
  'InvalidImageName',
  'ErrImageNeverPull',
  'ImageInspectError',
  'RegistryUnavailable',
  'SignatureValidationFailed',
];

const DENIED_OR_ABSENT = 'Many registries answer the same for a repository that does not exist.';

function pullSecrets(start: Start): string {
  const [unusable] = eventsWith(start, 'FailedToRetrieveImagePullSecret');
  if (unusable?.message) return condense(unusable.message);
  const names = start.pod.spec.imagePullSecrets?.flatMap(({ name }) => name ?? []) ?? [];
  if (isPasted(start.pod)) return "The text does not show the pod's imagePullSecrets.";
  return names.length > 0 ? `The pod pulls with Secret ${listOf(names)}.` : 'The pod has no imagePullSecrets.';
}

/** While the kubelet backs off, the status may say no more than that; the registry's answer is in an event. */
function answerFor({ message }: WaitingContainer, image: string, start: Start): string {
  const event = eventsWith(start, 'Failed').find((failed) =>
    failed.message?.startsWith(`Failed to pull image "${image}"`),
  );
  return event?.message ?? message.replace(/^Back-off pulling image "[^"]*"(: (ErrImagePull: )?)?/, '');
}

/** An image volume is pulled first, and its failure is given as that of each container that mounts it. */
function imageAwaitedBy({ spec, message }: WaitingContainer, { pod }: Start): string {
  const references = (pod.spec.volumes ?? []).flatMap(({ image }) => image?.reference ?? []);
  const named = [spec.image ?? [], references].flat().filter((image) => message.includes(image));
  return backedOffImageIn(message) ?? sortBy(named, ({ length }) => -length)[0] ?? spec.image ?? '';
}

function pullFinding(container: WaitingContainer, start: Start): Finding {
  const image = imageAwaitedBy(container, start);
  const volume = start.pod.spec.volumes?.find((it) => it.image?.reference === image && image !== container.spec.image);
  const name = volume ? `${image} of volume ${volume.name}` : image;
  const answer = answerFor(container, image, start);
  const { nodeName: node, snapshot } = start;
  const platform = own(snapshot.node(node)?.labels, ARCH) ?? `the platform of ${node}`;
  const said = `${container.reason}: ${answer.replaceAll(image, '')}`;
  const { kind, code, details } = interpret(IMAGE_PULL, said, { image: name, node, platform });
  const why = answer ? `: ${condense(answer)}` : ", and no event with the registry's answer is left.";
  return CAUSES[code]({
    ...details,
    message: `The ${nameContainer(container)} is in ${container.reason}${why}`,
    culprit: `Image/${image}`,
    evidence: kind === 'denied' ? [pullSecrets(start), DENIED_OR_ABSENT] : undefined,
    image,
  });
}

export const failedPulls: Detector<Start> = {
  causes: CAUSES,
  detect: (start) =>
    uniqueBy(waitingWith(start, ...PULL_FAILURES), (container) => imageAwaitedBy(container, start)).map((container) =>
      pullFinding(container, start),
    ),
};

const CREATION_FAILURES = [
  'CreateContainerConfigError',
  'CreateContainerError',
  'RunContainerError',
  'PreCreateHookError',
  'PreStartHookError',
];

export const refusedContainers: Detector<Start> = {
  causes: CAUSES,
  detect: (start) =>
    waitingWith(start, ...CREATION_FAILURES)
      .filter(({ message }) => missingConfigIn(message).length === 0)
      .map((container) => {
        const subject = { container: nameContainer(container), node: start.nodeName };
        const { code, details } = interpret(CONTAINER_CREATION, container.message, subject);
        return CAUSES[code]({
          ...details,
          message: `${container.reason}: ${condense(container.message) || 'the kubelet gives no reason.'}`,
          culprit: specCulprit(start),
        });
      }),
};
