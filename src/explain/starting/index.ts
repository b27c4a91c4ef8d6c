import type { Finding, Situation } from '../finding.js';
import { unboundClaims } from './claims.js';
import { missingConfig } from './config.js';
import { refusedContainers } from './containers.js';
import { unpreparedDevices } from './devices.js';
import { failedPulls } from './images.js';
import { unfinishedInit } from './init-containers.js';
import { tinyMemory } from './memory.js';
import { failedMounts } from './mounts.js';
import { multiAttach } from './multi-attach.js';
import { goneNode, unreadyNode } from './node.js';
import { progressOf } from './progress.js';
import { failedSandbox } from './sandbox.js';
import { startOf, type StartCheck } from './start.js';
import { changingOwnership } from './volume-ownership.js';

/** In the order in which the kubelet would meet them. */
const CHECKS: readonly StartCheck[] = [
  unreadyNode,
  unboundClaims,
  multiAttach,
  missingConfig,
  changingOwnership,
  failedMounts,
  tinyMemory,
  failedSandbox,
  unpreparedDevices,
  failedPulls,
  refusedContainers,
  unfinishedInit,
];

/** Why a pod that has a node has not started, most important first. Empty only for a pod without a node. */
export function startingFindings(situation: Situation): Finding[] {
  const { nodeName } = situation.pod.spec;
  if (!nodeName) return [];
  const start = startOf(situation, nodeName);
  // Whatever a node said before it went no longer matters.
  const gone = goneNode(start, []);
  if (gone.length > 0) return gone;
  const findings = CHECKS.reduce<Finding[]>((earlier, check) => [...earlier, ...check(start, earlier)], []);
  return findings.length > 0 ? findings : [progressOf(start)];
}
