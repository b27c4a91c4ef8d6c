// What the kubelet reports of registries, runtimes, network plugins and devices.
import { ARCH, OS } from '../../model/well-known.js';
import type { Signatures } from './match.js';

/** Among a node's pods are its network, storage and device plugins. */
export const NODE_PODS = 'get pods -A --field-selector=spec.nodeName={node}';

/** Of a waiting container's reason, followed by the registry's answer. */
export const IMAGE_PULL: Signatures<`Image${'NotFound' | 'PullDenied' | 'NameInvalid' | 'PullFailed'}`, 'denied'> = {
  rows: [
    {
      pattern: /^InvalidImageName:/,
      code: 'ImageNameInvalid',
      meaning: '{image} is not a valid image name',
      remedy: "correct the image's name",
    },
    {
      pattern: /^ErrImageNeverPull:/,
      code: 'ImageNotFound',
      meaning: 'image {image} is not on {node}, and its imagePullPolicy is Never',
      remedy: 'load the image onto the node, or set imagePullPolicy to IfNotPresent',
    },
    {
      pattern: /short name mode is enforcing|short-name .*(did not resolve|resolution enforced)/,
      code: 'ImageNameInvalid',
      meaning: '{node} refuses image {image}, as its name does not say which registry is meant',
      remedy: "begin the image's name with its registry, such as docker.io/",
    },
    {
      pattern: /failed to get reader from content store|blob not found/,
      meaning: 'the copy of image {image} on {node} is incomplete',
      remedy: 'have an administrator remove the image from {node} (crictl rmi), or use another node',
    },
    {
      pattern: /no match for platform|no matching manifest|no image found in (manifest list|image index)/i,
      meaning: 'image {image} has no build for {platform}',
      remedy: `build the image for that platform, or select other nodes by ${OS} or ${ARCH}`,
    },
    {
      pattern: /toomanyrequests|too many requests|rate limit|QPS exceeded/i,
      meaning: 'pulls of image {image} are being rate-limited',
      waitHelps: null,
      remedy: 'wait, pull with credentials, or use a mirror',
    },
    {
      pattern: /no space left on device/,
      meaning: '{node} has no disk space for image {image}',
      waitHelps: null,
      remedy: "have an administrator free the node's disk",
    },
    {
      pattern: /x509:|HTTP response to HTTPS client/,
      meaning: '{node} does not trust the registry of image {image}',
      remedy: "have an administrator mend the registry's certificate, or add its CA to the nodes",
    },
    {
      // The kubelet joins the answers to all its credentials, and one that got as far as NotFound was let in.
      pattern:
        /^(?!.*code = NotFound).*(unauthorized|denied|forbidden|authorization failed|authentication required|no basic auth)/is,
      kind: 'denied',
      code: 'ImagePullDenied',
      meaning: 'the registry refuses to hand out image {image}',
      remedy: "check the image's name, then give the pod a pull Secret for it",
    },
    {
      pattern: /not ?found|manifest unknown|name unknown|does not exist/i,
      code: 'ImageNotFound',
      meaning: 'image {image} is not in its registry',
      remedy: 'push the image, or correct its name or tag',
    },
    {
      pattern: /no such host|timeout|deadline exceeded|connection (refused|reset)|unreachable|no route to host/i,
      meaning: '{node} cannot reach the registry of image {image}',
      waitHelps: null,
      remedy: "check the registry's host name, then the node's DNS, proxy and firewall",
    },
  ],
  otherwise: {
    code: 'ImagePullFailed',
    meaning: 'image {image} cannot be pulled',
    waitHelps: null,
    remedy: "check the image's name, and that the node may pull it",
  },
};

export const SANDBOX: Signatures<'PodNetworkFailed' | 'SandboxFailed', 'explained'> = {
  rows: [
    {
      pattern:
        /failed to (assign an IP|allocate (for range|pool))|no (more )?(free |available )?IP(s| addresses)|range is full|InsufficientFreeAddresses/i,
      kind: 'explained',
      code: 'PodNetworkFailed',
      meaning: 'the network plugin on {node} has no IP address for it',
      waitHelps: null,
      remedy: 'have an administrator free or add addresses in the pod range or subnet of {node}',
    },
    {
      pattern: /\bcni\b|network ?plugin|set ?up (pod )?network|network is not ready|pod network/i,
      code: 'PodNetworkFailed',
      meaning: 'the network plugin (CNI) on {node} cannot set up its network',
      waitHelps: null,
      remedy: "have an administrator check the network plugin's pod there",
      look: NODE_PODS,
    },
    {
      pattern: /no runtime for|RuntimeHandler|runtime handler/i,
      kind: 'explained',
      meaning: '{node} lacks the runtime that RuntimeClass {runtimeClass} names',
      waitHelps: null,
      remedy: "install the runtime there, or have the RuntimeClass's scheduling select nodes that have it",
    },
  ],
  otherwise: {
    code: 'SandboxFailed',
    meaning: 'the container runtime on {node} cannot create its sandbox',
    waitHelps: null,
    remedy: "have an administrator read the kubelet's and the runtime's logs on {node}",
  },
};

export const CONTAINER_CREATION: Signatures<'ContainerCreationFailed'> = {
  rows: [
    {
      pattern: /runAsNonRoot/,
      remedy: 'set securityContext.runAsUser to a number other than 0, or use an image that has such a user',
    },
    { pattern: /executable file not found|no command specified/, remedy: "correct the container's command" },
    { pattern: /subPath/, remedy: "correct the volume mount's subPath" },
  ],
  otherwise: {
    code: 'ContainerCreationFailed',
    meaning: 'its {container} cannot be created',
    waitHelps: null,
    remedy: "correct what the error names, or read the runtime's log on {node}",
  },
};
