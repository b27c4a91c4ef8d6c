// A claim that several nodes are to share, of a class whose volumes serve one node.
import type { ProvisioningFailure } from '../../events/provisioner.js';
import { listOf } from '../../model/prose.js';
import type { Snapshot } from '../../model/snapshot.js';
import { classNameOf } from '../../model/storage.js';
import type { Finding } from '../finding.js';
import { namesOf } from '../wording.js';
import { classCulprit, provisionerOf, type Chain } from './chain.js';
import { PROVISIONER_CAUSES } from './provisioning-failures.js';
import { remakeClaim } from './reclaim-policy.js';

/** Their file systems are mounted on one node at a time. */
const ONE_NODE =
  /^(ebs\.csi\.(eks\.amazon)?aws\.com|pd\.csi\.storage\.gke\.io|disk\.csi\.azure\.com|dobs\.csi\.digitalocean\.com|csi\.hetzner\.cloud|linodebs\.csi\.linode\.com|topolvm\.io|openebs\.io\/local)$|rbd\.csi\.ceph\.com$/;
const SHARES_FILES = /nfs|efs|cephfs|smb|file(store)?\.csi|longhorn/;
const REFUSES_MODE =
  /access ?modes?|MULTI_NODE|multi.?node|ReadWriteOnce|capabilit(y|ies).{0,40}(not supported|unsupported)/i;

/** By the provisioner's complaint, or before it has made one, by what its kind of disk can do. */
export function unsupportedAccessMode(
  chain: Chain,
  failure: ProvisioningFailure | undefined,
  snapshot: Snapshot,
): Finding | undefined {
  const { name, claim } = chain;
  const [provisioner = '', className = ''] = [provisionerOf(chain), classNameOf(claim)];
  const mode = claim.spec.accessModes?.find((one) => one.endsWith('Many'));
  const isKnown = mode === 'ReadWriteMany' && claim.spec.volumeMode !== 'Block' && ONE_NODE.test(provisioner);
  const isSaid = REFUSES_MODE.test(failure?.event.message ?? '');
  if (!mode || !(isSaid || isKnown)) return undefined;
  const sharing = namesOf(
    snapshot
      .list('StorageClass')
      .filter((one) => one.provisioner !== provisioner && SHARES_FILES.test(one.provisioner)),
  );
  const toShare =
    sharing.length > 0 ? `in class ${listOf(sharing, 3, 'or')}` : 'in a class of a file service, such as NFS';
  return PROVISIONER_CAUSES.ProvisioningRequestInvalid({
    headline: `its claim ${name} asks for ${mode}, which class ${className} cannot give`,
    message: `Claim ${name} is ${mode}, and a volume of ${provisioner} serves one node at a time.`,
    culprit: classCulprit(chain),
    holdsPod: true,
    advice: [
      remakeClaim(claim, 'as ReadWriteOnce, if pods on different nodes need not share it'),
      remakeClaim(claim, `${toShare}, if they must`),
    ].map((advice) => ({ ...advice, lastResort: false })),
  });
}
