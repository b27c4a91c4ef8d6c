import { condense } from '../../events/condense.js';
import { backedOffImageIn, pullFaultIn, type PullFault } from '../../events/kubelet.js';
import { own, sortBy, uniqueBy } from '../../model/collections.js';
import { listOf } from '../../model/prose.js';
import { ARCH } from '../../model/well-known-labels.js';
import { defineCauses, type CauseDefinition, type Detector, type Finding, type FindingDetails } from '../finding.js';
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
});

interface ImagePullFinding extends Pick<FindingDetails, 'headline' | 'waitHelps' | 'evidence'> {
  cause: CauseDefinition;
  next: string;
}

const WAITING = [
  'ErrImagePull',
  'ImagePullBackOff',
  'InvalidImageName',
  'ErrImageNeverPull',
  'ImageInspectError',
  'RegistryUnavailable',
  'SignatureValidationFailed',
];

function pullSecrets(start: Start): string {
  const [unusable] = eventsWith(start, 'FailedToRetrieveImagePullSecret');
  if (unusable?.message) return condense(unusable.message);
  const names = start.pod.spec.imagePullSecrets?.flatMap(({ name }) => name ?? []) ?? [];
  return names.length > 0 ? `The pod pulls with Secret ${listOf(names)}.` : 'The pod has no imagePullSecrets.';
}

function read(fault: PullFault | undefined, image: string, start: Start): ImagePullFinding {
  const { nodeName, snapshot } = start;
  const failed = (headline: string, next: string, waitHelps?: null): ImagePullFinding => ({
    cause: CAUSES.ImagePullFailed,
    headline,
    next,
    waitHelps,
  });
  switch (fault) {
    case 'notFound':
      return {
        cause: CAUSES.ImageNotFound,
        headline: `image ${image} is not in its registry`,
        next: 'push the image, or correct its name or tag',
      };
    case 'denied':
      return {
        cause: CAUSES.ImagePullDenied,
        headline: `the registry refuses to hand out image ${image}`,
        evidence: [pullSecrets(start), 'Many registries answer the same for a repository that does not exist.'],
        next: "check the image's name, then give the pod a pull Secret for it",
      };
    case 'platform':
      return failed(
        `image ${image} has no build for ${own(snapshot.node(nodeName)?.labels, ARCH) ?? `the platform of ${nodeName}`}`,
        `build the image for that platform, or select other nodes by ${ARCH}`,
      );
    case 'rateLimit':
      return failed(
        `pulls of image ${image} are being rate-limited`,
        'wait, pull with credentials, or use a mirror',
        null,
      );
    case 'certificate':
      return failed(
        `${nodeName} does not trust the registry of image ${image}`,
        "have an administrator mend the registry's certificate, or add its CA to the nodes",
      );
    case 'unreachable':
      return failed(
        `${nodeName} cannot reach the registry of image ${image}`,
        "check the registry's host name, then the node's DNS, proxy and firewall",
        null,
      );
    case 'diskFull':
      return failed(
        `${nodeName} has no disk space for image ${image}`,
        "have an administrator free the node's disk",
        null,
      );
    case 'shortName':
      return {
        cause: CAUSES.ImageNameInvalid,
        headline: `${nodeName} refuses image ${image}, as its name does not say which registry is meant`,
        next: "begin the image's name with its registry, such as docker.io/",
      };
    case 'incompleteCopy':
      return failed(
        `the copy of image ${image} on ${nodeName} is incomplete`,
        `have an administrator remove the image from ${nodeName} (crictl rmi), or use another node`,
      );
    case undefined:
      return failed(`image ${image} cannot be pulled`, "check the image's name, and that the node may pull it", null);
  }
}

function readWaiting({ reason }: WaitingContainer, image: string, nodeName: string): ImagePullFinding | undefined {
  if (reason === 'InvalidImageName')
    return {
      cause: CAUSES.ImageNameInvalid,
      headline: `${image} is not a valid image name`,
      next: "correct the image's name",
    };
  if (reason !== 'ErrImageNeverPull') return undefined;
  return {
    cause: CAUSES.ImageNotFound,
    headline: `image ${image} is not on ${nodeName}, and its imagePullPolicy is Never`,
    next: 'load the image onto the node, or set imagePullPolicy to IfNotPresent',
  };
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

function finding(container: WaitingContainer, start: Start): Finding {
  const image = imageAwaitedBy(container, start);
  const volume = start.pod.spec.volumes?.find((it) => it.image?.reference === image && image !== container.spec.image);
  const name = volume ? `${image} of volume ${volume.name}` : image;
  const answer = answerFor(container, image, start);
  const { cause, next, ...reading } =
    readWaiting(container, name, start.nodeName) ?? read(pullFaultIn(answer.replaceAll(image, '')), name, start);
  const why = answer ? `: ${condense(answer)}` : ", and no event with the registry's answer is left.";
  return cause({
    ...reading,
    message: `The ${nameContainer(container)} is in ${container.reason}${why}`,
    culprit: `Image/${image}`,
    advice: [{ title: next }],
    image,
  });
}

export const failedPulls: Detector<Start> = {
  causes: CAUSES,
  detect: (start) =>
    uniqueBy(waitingWith(start, ...WAITING), (container) => imageAwaitedBy(container, start)).map((container) =>
      finding(container, start),
    ),
};
