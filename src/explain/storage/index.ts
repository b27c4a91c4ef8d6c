import { sortBy, uniqueBy } from '../../model/collections.js';
import { isOpen, type Case } from '../case.js';
import { detectAll, type Finding } from '../finding.js';
import { STORAGE_STAGE } from '../registry.js';
import { chainsOf } from './chain.js';
import { faultOf } from './claims.js';

/** The broken links between a pod without a node and its volumes. Those that waiting mends come last. */
export function storageFindings(podCase: Case, intended: ReadonlySet<string>): Finding[] {
  if (!podCase.pod.spec.volumes?.length) return [];
  const chains = chainsOf(podCase).map((chain) => ({ chain, fault: faultOf(chain, podCase) }));
  const usable = chains.flatMap(({ chain, fault }) => (chain.claim && !fault ? chain : []));
  const meant = podCase.verdicts.filter(({ node }) => intended.has(node.name));
  const all = detectAll(STORAGE_STAGE, { ...podCase, meant, open: podCase.verdicts.filter(isOpen), chains, usable });
  const findings = uniqueBy(all, ({ code, culprit }) => `${code} ${culprit}`);
  return sortBy(findings, ({ waitHelps }) => Number(waitHelps === true));
}
