import type { Case } from '../case.js';
import { detectAll, type Finding } from '../finding.js';
import { STARTING_STAGE } from '../registry.js';
import { followTies } from '../ties/evidence.js';
import { startOf } from './start.js';

/** Why a pod that has a node has not started, most important first. Empty only for a pod without a node. */
export function startingFindings(podCase: Case): Finding[] {
  const { nodeName } = podCase.pod.spec;
  if (!nodeName) return [];
  const findings = detectAll(STARTING_STAGE, startOf(podCase, nodeName));
  return followTies(findings[0]?.traits.standsAlone ? findings.slice(0, 1) : findings, podCase);
}
