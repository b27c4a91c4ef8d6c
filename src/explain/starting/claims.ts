// The claims of a pod that was given its node by hand, which no scheduler has waited for.
import { own } from '../../model/collections.js';
import type { Proposal } from '../../model/edit.js';
import { isBound, provisions, waitsForConsumer } from '../../model/storage.js';
import { ANNOTATION, HOSTNAME } from '../../model/well-known.js';
import { culpritOf, defineCauses, type Detector, type Finding } from '../finding.js';
import { chainsOf, type Chain } from '../storage/chain.js';
import { faultOf, volumeNeeds } from '../storage/claims.js';
import { changeTemplate, type Start } from './start.js';

const CAUSES = defineCauses('start-up', {
  /**
   * The pod sets `spec.nodeName`, and its claim is of a `WaitForFirstConsumer` class. Only the scheduler starts the
   * binding of such a claim, and it never sees this pod. **Fix:** Use a `nodeSelector` in place of `nodeName`, or set
   * the claim's `selected-node` annotation.
   */
  NodeNameBypassesBinding: {},
});

function awaitsScheduler({ claim, storageClass, selectedNode, events }: Chain): boolean {
  if (claim.spec.volumeName || selectedNode) return false;
  return storageClass ? waitsForConsumer(storageClass) : events.some(({ reason }) => reason === 'WaitForFirstConsumer');
}

function bypassed({ name, claim, className, storageClass }: Chain, start: Start): Finding {
  const { nodeName, snapshot } = start;
  const selectForClaim: Proposal = {
    title: `have the volume made for ${nodeName}`,
    edits: [{ type: 'annotate', object: claim, key: ANNOTATION.selectedNode, value: nodeName }],
    notes: ['This does what the scheduler would have done, for this claim only. The pod can stay.'],
  };
  const hostname = own(snapshot.node(nodeName)?.labels, HOSTNAME) ?? nodeName;
  const patch = { nodeName: null, nodeSelector: { [HOSTNAME]: hostname } };
  const yaml = `nodeSelector:\n  ${HOSTNAME}: ${JSON.stringify(hostname)}`;
  const selectByLabel = changeTemplate(start, patch, { title: 'replace nodeName with a nodeSelector', yaml });
  return CAUSES.NodeNameBypassesBinding({
    headline: `it sets nodeName, so claim ${name} never gets a volume`,
    message: `Claim ${name} is of class ${className}, whose WaitForFirstConsumer mode leaves binding to the scheduler.`,
    evidence: `The pod sets spec.nodeName to ${nodeName}, so the scheduler never sees it.`,
    culprit: culpritOf(claim),
    advice: [storageClass && provisions(storageClass) && selectForClaim, selectByLabel],
  });
}

/** A pod that was given its node by hand may have claims that the scheduler would have waited for. */
export const unboundClaims: Detector<Start> = {
  needs: volumeNeeds,
  detect: (start) =>
    (start.hasSandbox ? [] : chainsOf(start)).flatMap((chain) => {
      if (chain.claim && isBound(chain.claim) && chain.claim.status?.phase !== 'Lost') return [];
      return chain.claim && awaitsScheduler(chain) ? bypassed(chain, start) : (faultOf(chain, start) ?? []);
    }),
};
