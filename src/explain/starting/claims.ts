import { STAGE } from '../../events/kubelet.js';
import { ANNOTATION } from '../../model/annotations.js';
import { own } from '../../model/collections.js';
import type { PersistentVolumeClaim } from '../../model/kube/index.js';
import { classNameOf, isBound, provisions, waitsForConsumer } from '../../model/storage.js';
import { HOSTNAME } from '../../model/well-known-labels.js';
import { culpritOf } from '../case.js';
import { defineCauses, type Advice, type Detector, type Finding } from '../finding.js';
import { chainsOf, selectedNodeOf, type Chain } from '../storage/chain.js';
import { claimFindings } from '../storage/claims.js';
import type { Start } from './start.js';
import { changeTemplate } from './template-advice.js';

const CAUSES = defineCauses('start-up', {
  /**
   * The pod sets `spec.nodeName`, and its claim is of a `WaitForFirstConsumer` class. Only the scheduler starts the
   * binding of such a claim, and it never sees this pod. **Fix:** Use a `nodeSelector` in place of `nodeName`, or set
   * the claim's `selected-node` annotation.
   */
  NodeNameBypassesBinding: {},
});

function awaitsScheduler({ claim, storageClass, events }: Chain): boolean {
  if (claim.spec.volumeName || selectedNodeOf(claim)) return false;
  return storageClass ? waitsForConsumer(storageClass) : events.some(({ reason }) => reason === 'WaitForFirstConsumer');
}

function selectByLabel(start: Start): Advice {
  const hostname = own(start.snapshot.node(start.nodeName)?.labels, HOSTNAME) ?? start.nodeName;
  return changeTemplate(start, {
    title: 'replace nodeName with a nodeSelector',
    patch: { nodeName: null, nodeSelector: { [HOSTNAME]: hostname } },
    yaml: `nodeSelector:\n  ${HOSTNAME}: ${JSON.stringify(hostname)}`,
  });
}

const selectForClaim = (start: Start, claim: PersistentVolumeClaim): Advice => ({
  title: `have the volume made for ${start.nodeName}`,
  edits: [{ type: 'annotate', object: claim, key: ANNOTATION.selectedNode, value: start.nodeName }],
  notes: ['This does what the scheduler would have done, for this claim only. The pod can stay.'],
});

function bypassed(start: Start, { claim, storageClass }: Chain): Finding {
  const canProvision = storageClass !== undefined && provisions(storageClass);
  return CAUSES.NodeNameBypassesBinding({
    headline: `it sets nodeName, so claim ${claim.metadata.name} never gets a volume`,
    message: `Claim ${claim.metadata.name} is of class ${classNameOf(claim) ?? ''}, whose WaitForFirstConsumer mode leaves binding to the scheduler.`,
    evidence: [`The pod sets spec.nodeName to ${start.nodeName}, so the scheduler never sees it.`],
    culprit: culpritOf(claim),
    advice: [...(canProvision ? [selectForClaim(start, claim)] : []), selectByLabel(start)],
  });
}

/** A pod that was given its node by hand may have claims that the scheduler would have waited for. */
export const unboundClaims: Detector<Start> = {
  causes: CAUSES,
  detect: (start) =>
    start.reached > STAGE.volumes
      ? []
      : chainsOf(start).flatMap((chain) => {
          if (!chain.claim) return claimFindings(chain, start);
          if (isBound(chain.claim) && chain.claim.status?.phase !== 'Lost') return [];
          return awaitsScheduler(chain) ? [bypassed(start, chain)] : claimFindings(chain, start);
        }),
};
