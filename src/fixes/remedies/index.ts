import { gateOwner } from '../../knowledge/owners.js';
import { COST } from '../../model/edit.js';
import { removeAt, setAt } from '../../model/patch.js';
import { DEFAULT_SCHEDULER, schedulerOf } from '../../model/pods.js';
import type { Step } from '../draft.js';
import type { Problem } from '../problems.js';
import {
  claimMissing,
  claimUnbound,
  noCapacity,
  noStaticVolume,
  otherNodeSelected,
  provisionerFails,
} from './claims.js';
import { topologyKeyNotReported, topologyNotAllowed } from './classes.js';
import { noTermMatches, selectorMismatch } from './node-selectors.js';
import { cordoned, untoleratedTaint, volumeElsewhere, zoneMismatch } from './nodes.js';
import { specEdit, type Context, type Remedy } from './remedy.js';
import { requestSteps } from './requests.js';
import { repelled, yieldingSteps } from './rollout.js';
import { fewerReplicaSteps, forcingSteps, jobSteps, moveSteps, prioritySteps } from './room.js';
import { affinityUnmet, antiAffinity, skewExceeded, spreadKeyMissing } from './topology.js';

const gated: Remedy<'gated'> = ({ gate }, { draft, pod }) => {
  // A gate that the template lacks was put there by a webhook, whose controller will lift it.
  const index = draft.spec.schedulingGates?.findIndex(({ name }) => name === gate) ?? -1;
  if (index < 0 || gateOwner(gate, pod) !== undefined) return [];
  const notes = ['Check first that whatever the gate waits for has happened.'];
  const edit = specEdit(removeAt(['schedulingGates', index]));
  return [{ kind: 'liftGate', title: `lift gate ${gate}`, cost: COST.complete, edit, notes }];
};

const noSuchScheduler: Remedy<'noSuchScheduler'> = ({ meant }, { draft, pod }) => [
  {
    kind: 'scheduler',
    title: `set schedulerName to ${meant ?? DEFAULT_SCHEDULER}`,
    cost: meant ? COST.mend : COST.loosen,
    edit: specEdit(setAt(draft.spec, ['schedulerName'], meant ?? DEFAULT_SCHEDULER)),
    notes: meant ? [] : [`The pod loses whatever ${schedulerOf(pod)} was chosen for.`],
  },
];

const nothingSafe = (): Step[] => [];

/**
 * In the order in which a node's problems are taken up: those with no way out first, to end the search there;
 * spread and requests last, since other steps change what they need.
 */
const REMEDIES: { [R in Problem['reason']]: Remedy<R> } = {
  otherNodeNamed: nothingSafe,
  namedNodeMissing: nothingSafe,
  hostnameNotNodeName: nothingSafe,
  featuresMissing: nothingSafe,
  claimLost: nothingSafe,
  claimDeleting: nothingSafe,
  claimNotOwned: nothingSafe,
  volumeMissing: nothingSafe,
  deviceClaimElsewhere: nothingSafe,
  devicesLacking: nothingSafe,
  devicesConflict: nothingSafe,
  deviceError: nothingSafe,
  deviceObjectMissing: nothingSafe,
  deviceClaimNotMade: nothingSafe,
  deviceClaimUnusable: nothingSafe,

  gated,
  noSuchScheduler,
  claimMissing,
  claimUnbound,
  provisionerFails,
  driverNotOnNode: nothingSafe,
  volumeElsewhere,
  zoneMismatch,
  untoleratedTaint,
  antiAffinity,
  claimHeldByOnePod: ({ holder }, context) => [...yieldingSteps([holder], context), ...forcingSteps(holder, context)],
  diskInUse: ({ holder }, context) => yieldingSteps([holder], context),
  attachLimit: (_, context) => yieldingSteps(context.node.pods, context),
  repelled,
  portTaken: (problem, context) => [
    ...yieldingSteps([problem.holder], context),
    ...moveSteps(problem, context),
    ...fewerReplicaSteps([problem.holder], context),
  ],
  otherNodeSelected,
  noStaticVolume,
  topologyNotAllowed,
  topologyKeyNotReported,
  noCapacity,
  selectorMismatch,
  noTermMatches,
  cordoned,
  affinityUnmet,
  spreadKeyMissing,
  skewExceeded,
  insufficient: (problem, context) => [
    ...jobSteps(context),
    ...yieldingSteps(context.node.pods, context, 'room'),
    ...requestSteps(problem, context),
    ...prioritySteps(context),
    ...moveSteps(problem, context),
  ],
};

const ORDER: readonly string[] = Object.keys(REMEDIES);

export const nextProblem = (problems: readonly Problem[]): Problem | undefined =>
  problems.toSorted((a, b) => ORDER.indexOf(a.reason) - ORDER.indexOf(b.reason))[0];

export const stepsFor = (problem: Problem, context: Context): Step[] =>
  (REMEDIES[problem.reason] as Remedy<Problem['reason']>)(problem, context);
