import { sortBy, uniqueBy } from '../../model/collections.js';
import { waitsForConsumer } from '../../model/storage.js';
import type { Finding, Situation } from '../finding.js';
import { boundVolumeFindings } from './bound-volumes.js';
import { chainsOf, type Chain } from './chain.js';
import { claimFindings } from './claims.js';
import { notingDefaults } from './classes.js';
import { heldByOnePod, nodeFindings } from './volume-in-use.js';
import { delayedFindings } from './wait-for-first-consumer.js';
import { storageContextOf, type StorageContext } from './context.js';
import { uncheckedFindings } from './unchecked.js';

export { describeVolumeBlocker } from './blocker-messages.js';
export { workingClasses } from './classes.js';
export { nearClaims } from './missing-claim.js';

function usableClaimFindings(chain: Chain, context: StorageContext): Finding[] {
  const { claim, storageClass } = chain;
  const isDelayed = !claim.spec.volumeName && storageClass && waitsForConsumer(storageClass);
  return [...heldByOnePod(chain, context), ...(isDelayed ? delayedFindings(chain, storageClass, context) : [])];
}

/** Where there are nodes, their blockers say that such a fault holds the pod, and a replay can show it mended. */
const holdingWithoutNodes = (findings: readonly Finding[], { verdicts }: StorageContext): readonly Finding[] =>
  verdicts.length > 0 ? findings : findings.map((finding) => ({ ...finding, holdsPod: true }));

/** The broken links between a pod without a node and its volumes. Those that waiting mends come last. */
export function storageFindings(situation: Situation, intended: ReadonlySet<string>): Finding[] {
  if (!situation.pod.spec.volumes?.length) return [];
  const context = storageContextOf(situation, intended);
  const checked = chainsOf(context).map((chain) => ({ chain, faults: claimFindings(chain, context) }));
  const usable = checked.flatMap(({ chain, faults }) => (chain.claim && faults.length === 0 ? [chain] : []));
  const ofClaims = checked.flatMap(({ chain, faults }) => {
    if (!chain.claim) return faults;
    const found = faults.length > 0 ? faults : usableClaimFindings(chain, context);
    return found.map((finding) => notingDefaults(finding, chain, context));
  });
  const findings = [
    ...holdingWithoutNodes(ofClaims, context),
    ...(context.open.length === 0 ? [...boundVolumeFindings(usable, context), ...nodeFindings(context)] : []),
    ...uncheckedFindings(usable, context),
  ];
  return sortBy(
    uniqueBy(findings, ({ code, culprit }) => `${code} ${culprit}`),
    ({ waitHelps }) => Number(waitHelps === true),
  );
}
