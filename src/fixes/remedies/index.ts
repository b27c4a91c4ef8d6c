import type { Step } from '../step.js';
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
import { gated, noSuchScheduler } from './holds.js';
import { jobSteps } from './jobs.js';
import { volumeElsewhere, zoneMismatch } from './labels.js';
import { moveSteps } from './move.js';
import { noTermMatches, selectorMismatch } from './node-selectors.js';
import { affinityUnmet, antiAffinity } from './pod-affinity.js';
import { prioritySteps } from './priority.js';
import type { Context, Remedy } from './remedy.js';
import { requestSteps } from './requests.js';
import { repelled, yieldingSteps } from './rollout.js';
import { skewExceeded, spreadKeyMissing } from './spread.js';
import { cordoned, untoleratedTaint } from './taints.js';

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
  deviceClaimMissing: nothingSafe,
  deviceTemplateMissing: nothingSafe,
  deviceClaimNotMade: nothingSafe,
  deviceClaimUnusable: nothingSafe,
  deviceClassMissing: nothingSafe,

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
  claimHeldByOnePod: ({ holder }, context) => yieldingSteps([holder], context),
  diskInUse: ({ holder }, context) => yieldingSteps([holder], context),
  attachLimit: (_, context) => yieldingSteps(context.node.pods, context),
  repelled,
  portTaken: (problem, context) => [...yieldingSteps([problem.holder], context), ...moveSteps(problem, context)],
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
