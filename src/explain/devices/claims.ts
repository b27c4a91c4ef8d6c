// Causes that lie with a claim or its class, whatever devices there are.
import { namespaceOf } from '../../model/kinds.js';
import { nearNames } from '../../model/near-names.js';
import { listOf } from '../../model/prose.js';
import type { BlockerOf } from '../../predicates/blockers.js';
import { culpritOf, type Case } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import { namesOf, says } from '../wording.js';
import { changeRequest, checkDriver } from './advice.js';
import { describeDemand, describeReach, UNUSABLE, usersOf } from './describe.js';

export const DEVICE_CLAIM_CAUSES = defineCauses('capacity', {
  /**
   * The pod names a ResourceClaim or ResourceClaimTemplate that its namespace lacks, or no claim has been made from
   * the template. The scheduler holds such a pod without an event. The report offers near names, and notices a
   * template named as a claim or an object in another namespace. Create the object or correct the name. If a quota
   * stops the claim from being made, the controller's message is quoted.
   */
  DeviceClaimMissing: {},
  /**
   * The claim is being deleted, was generated for another pod, or already has 256 consumers. Recreate the pod, or
   * give it a claim of its own.
   */
  DeviceClaimUnusable: {},
  /**
   * The claim is allocated already, so only the nodes that reach its devices will do, and another rule rejects those.
   * Clear that rule, or give each pod its own claim from a template. The scheduler releases a claim that no other pod
   * uses.
   */
  DeviceClaimAllocatedElsewhere: {},
  /**
   * A request names a DeviceClass that does not exist. One such alternative under `firstAvailable` is enough. Install
   * the driver that provides the class, or correct the name.
   */
  DeviceClassMissing: {},
});

export function objectMissing(
  kind: 'ResourceClaim' | 'ResourceClaimTemplate',
  name: string,
  { pod, snapshot }: Case,
): Finding {
  const namespace = namespaceOf(pod);
  const near = nearNames(name, namesOf(snapshot.list(kind, namespace)));
  const otherKind = kind === 'ResourceClaim' ? 'ResourceClaimTemplate' : 'ResourceClaim';
  const otherField = kind === 'ResourceClaim' ? 'resourceClaimTemplateName' : 'resourceClaimName';
  const elsewhere = snapshot
    .list(kind)
    .filter(({ metadata }) => metadata.name === name)
    .map(namespaceOf);
  const wasGenerated = pod.status?.resourceClaimStatuses?.some((status) => status.resourceClaimName === name);
  return DEVICE_CLAIM_CAUSES.DeviceClaimMissing({
    headline: `its ${kind} ${name} does not exist in namespace ${namespace}`,
    culprit: `${kind}/${namespace}/${name}`,
    evidence: [
      near.length > 0 && `The namespace has ${listOf(near)}.`,
      snapshot.get(otherKind, name, namespace) && `${name} is a ${otherKind}, which a pod names with ${otherField}.`,
      elsewhere.length > 0 && `There is one in namespace ${listOf(elsewhere)}, which the pod cannot use.`,
    ].filter((line) => typeof line === 'string'),
    advice: [
      wasGenerated
        ? { title: 'recreate the pod, which makes a new claim from its template' }
        : {
            title: `create ${kind} ${name}, or correct its name in the pod`,
            calls: [{ namespace, args: ['get', 'resourceclaims,resourceclaimtemplates'] }],
          },
    ],
  });
}

export function claimNotMade(templateName: string, { pod, snapshot }: Case): Finding {
  const failure = snapshot.eventsAbout(pod).find(({ reason }) => reason === 'FailedResourceClaimCreation')?.message;
  const namespace = namespaceOf(pod);
  return DEVICE_CLAIM_CAUSES.DeviceClaimMissing({
    headline: `its ResourceClaim ${failure ? 'could not be' : 'has not yet been'} made from the template ${templateName}`,
    culprit: `ResourceClaimTemplate/${namespace}/${templateName}`,
    evidence: [
      failure ? says('The controller', failure) : 'kube-controller-manager makes it, normally within seconds.',
    ],
    waitHelps: failure ? false : null,
    advice: failure?.includes('quota')
      ? [
          {
            title: "free or raise the namespace's quota of claims",
            calls: [{ namespace, args: ['describe', 'quota'] }],
          },
        ]
      : [],
  });
}

export function claimUnusable({ claim, why }: BlockerOf<'deviceClaimUnusable'>): Finding[] {
  if (why === 'bindingAbandoned') return [];
  const { name } = claim.metadata;
  const remedies = {
    deleting: `create ResourceClaim ${name} again once it is gone, or recreate the pod if the claim came from a template`,
    notOwned: 'recreate the pod, which makes a new claim from its template',
    full: 'give this pod a claim of its own',
  };
  return [
    DEVICE_CLAIM_CAUSES.DeviceClaimUnusable({
      headline: `its ResourceClaim ${name} ${UNUSABLE[why]}`,
      culprit: culpritOf(claim),
      evidence: claim.status?.reservedFor?.length ? [`It is in use by ${listOf(usersOf(claim))}.`] : [],
      advice: [{ title: remedies[why] }],
    }),
  ];
}

export function classMissing({ demand, className }: BlockerOf<'deviceClassMissing'>, situation: Case): Finding {
  const { snapshot } = situation;
  const classes = namesOf(snapshot.list('DeviceClass')).sort();
  const [near] = nearNames(className, classes);
  const noSlices = snapshot.knows('ResourceSlice') && snapshot.list('ResourceSlice').length === 0;
  return DEVICE_CLAIM_CAUSES.DeviceClassMissing({
    headline: `its ${describeDemand(demand)} asks for DeviceClass ${className}, which does not exist`,
    culprit: `DeviceClass/${className}`,
    evidence: [
      classes.length > 0 ? `The cluster has only ${listOf(classes, 5)}.` : 'The cluster has no DeviceClass.',
      ...(noSlices ? ['No driver publishes any device (there is no ResourceSlice).'] : []),
    ],
    advice: [
      ...(near ? [changeRequest(`if ${near} was meant, name that class`, demand, situation)] : []),
      checkDriver(className),
    ],
  });
}

export function claimElsewhere({ claim }: BlockerOf<'deviceClaimElsewhere'>, { pod }: Case): Finding {
  const { name } = claim.metadata;
  const isShared = claim.status?.reservedFor?.some(({ uid }) => uid !== pod.metadata.uid) ?? false;
  return DEVICE_CLAIM_CAUSES.DeviceClaimAllocatedElsewhere({
    headline: `its ResourceClaim ${name} is already allocated, which ties the pod to ${describeReach(claim)}`,
    culprit: culpritOf(claim),
    evidence: [
      isShared
        ? `The claim is in use by ${listOf(usersOf(claim))}; pods that share a claim share its devices.`
        : 'No other pod uses the claim, so the scheduler should release it and try other nodes.',
    ],
    waitHelps: isShared ? false : null,
    advice: isShared
      ? [
          {
            title: 'give each pod its own claim, from a template',
            notes: ['Only if the pods need not share the device.'],
          },
        ]
      : [],
  });
}
