import { sortBy, uniqueBy } from '../../model/collections.js';
import type { Case } from '../case.js';
import { detectAll, type Finding } from '../finding.js';
import { STORAGE_STAGE } from '../registry.js';
import { isOpen } from '../rejections.js';
import { chainsOf } from './chain.js';
import { claimFindings } from './claims.js';

/** The broken links between a pod without a node and its volumes. Those that waiting mends come last. */
export function storageFindings(situation: Case, intended: ReadonlySet<string>): Finding[] {
  if (!situation.pod.spec.volumes?.length) return [];
  const chains = chainsOf(situation).map((chain) => ({ chain, faults: claimFindings(chain, situation) }));
  const findings = detectAll(STORAGE_STAGE, {
    ...situation,
    meant: situation.verdicts.filter(({ node }) => intended.has(node.name)),
    open: situation.verdicts.filter(isOpen),
    chains,
    usable: chains.flatMap(({ chain, faults }) => (chain.claim && faults.length === 0 ? [chain] : [])),
  });
  return sortBy(
    uniqueBy(findings, ({ code, culprit }) => `${code} ${culprit}`),
    ({ waitHelps }) => Number(waitHelps === true),
  );
}
