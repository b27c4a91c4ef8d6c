// Why a container's image cannot be pulled, or the container cannot be created.
import { condense } from '../../events/condense.js';
import { missingConfigIn } from '../../events/kubelet.js';
import { CONTAINER_CREATION, IMAGE_PULL } from '../../knowledge/signatures/kubelet.js';
import { interpret } from '../../knowledge/signatures/match.js';
import { own, present, sortBy, uniqueBy } from '../../model/collections.js';
import { listOf } from '../../model/prose.js';
import { isPasted } from '../../model/unprinted.js';
import { ARCH } from '../../model/well-known.js';
import { defineCauses, type Finding } from '../finding.js';
import { eventsWith, type Start, type StartingContainer } from './start.js';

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

const PULL_FAILURE =
  /^(ErrImage(Never)?Pull|ImagePullBackOff|InvalidImageName|ImageInspectError|RegistryUnavailable|SignatureValidationFailed)$/;
const CREATION_FAILURE = /^(CreateContainer(Config)?|RunContainer|Pre(Create|Start)Hook)Error$/;
const BACKING_OFF = /^Back-off pulling image "([^"]+)"(: (ErrImagePull: )?)?/;
const DENIED_OR_ABSENT = 'Many registries answer the same for a repository that does not exist.';

function pullSecrets(start: Start): string {
  const [unusable] = eventsWith(start, 'FailedToRetrieveImagePullSecret');
  if (unusable?.message) return condense(unusable.message);
  const names = start.pod.spec.imagePullSecrets?.flatMap(({ name }) => name ?? []) ?? [];
  if (isPasted(start.pod)) return "The text does not show the pod's imagePullSecrets.";
  return names.length > 0 ? `The pod pulls with Secret ${listOf(names)}.` : 'The pod has no imagePullSecrets.';
}

/** An image volume is pulled first, and its failure is given as that of each container that mounts it. */
function imageAwaitedBy({ spec, message }: StartingContainer, { pod }: Start): string {
  const references = (pod.spec.volumes ?? []).map(({ image }) => image?.reference);
  const named = present([spec.image, ...references]).filter((image) => message.includes(image));
  return BACKING_OFF.exec(message)?.[1] ?? sortBy(named, ({ length }) => -length)[0] ?? spec.image ?? '';
}

function failedPull(container: StartingContainer, start: Start): Finding {
  const { nodeName: node, pod, snapshot } = start;
  const image = imageAwaitedBy(container, start);
  const volume = pod.spec.volumes?.find((it) => it.image?.reference === image && image !== container.spec.image);
  const name = volume ? `${image} of volume ${volume.name}` : image;
  // While the kubelet backs off, the status may say no more than that; the registry's answer is in an event.
  const event = eventsWith(start, 'Failed').find((it) => it.message?.startsWith(`Failed to pull image "${image}"`));
  const answer = event?.message ?? container.message.replace(BACKING_OFF, '');
  const platform = own(snapshot.node(node)?.labels, ARCH) ?? `the platform of ${node}`;
  const said = `${container.reason}: ${answer.replaceAll(image, '')}`;
  const { kind, code, details } = interpret(IMAGE_PULL, said, { image: name, node, platform });
  const why = answer ? `: ${condense(answer)}` : ", and no event with the registry's answer is left.";
  return CAUSES[code]({
    ...details,
    message: `The ${container.title} is in ${container.reason}${why}`,
    culprit: `Image/${image}`,
    evidence: kind === 'denied' ? [pullSecrets(start), DENIED_OR_ABSENT] : undefined,
    image,
  });
}

function failedCreation({ title, reason, message }: StartingContainer, start: Start): Finding {
  const { code, details } = interpret(CONTAINER_CREATION, message, { container: title, node: start.nodeName });
  const said = condense(message) || 'the kubelet gives no reason.';
  return CAUSES[code]({ ...details, message: `${reason}: ${said}` });
}

export function containerFaults(start: Start): Finding[] {
  const pulls = start.containers.filter(({ reason }) => PULL_FAILURE.test(reason)).map((it) => failedPull(it, start));
  const refused = start.containers.filter((it) => CREATION_FAILURE.test(it.reason) && !missingConfigIn(it.message)[0]);
  return [...uniqueBy(pulls, ({ image }) => image), ...refused.map((it) => failedCreation(it, start))];
}
