// EKS Auto Mode's nodes have an EBS driver built in. It runs on no other node, and the ordinary one on none of theirs.
import type { NodeInfo } from '../../model/snapshot.js';
import type { FindingDetails } from '../finding.js';
import { nameNodes } from '../wording.js';

const BUILT_IN = 'ebs.csi.eks.amazonaws.com';
const ORDINARY = 'ebs.csi.aws.com';
const COMPUTE_TYPE = 'eks.amazonaws.com/compute-type';
const MOVING_DATA = 'A claim that has a volume already keeps its driver: its data must be moved by a snapshot.';

const isAuto = ({ labels }: NodeInfo): boolean => labels[COMPUTE_TYPE] === 'auto';

/** Set where the driver is not on these nodes, and installing it would change nothing. */
export function autoModeMismatch(
  driver: string,
  nodes: readonly NodeInfo[],
): Pick<FindingDetails, 'headline' | 'evidence' | 'advice' | 'waitHelps'> | undefined {
  if (nodes.length === 0) return undefined;
  if (driver === ORDINARY && nodes.every(isAuto)) {
    return {
      headline: `its volume needs ${ORDINARY}, which does not run on EKS Auto Mode's nodes`,
      evidence: [
        `Installing it changes nothing on ${nameNodes(nodes)}. Auto Mode has its own driver, but makes no class for it.`,
      ],
      waitHelps: false,
      advice: [{ title: `make the claim anew with a class whose provisioner is ${BUILT_IN}`, notes: [MOVING_DATA] }],
    };
  }
  if (driver !== BUILT_IN || nodes.some(isAuto)) return undefined;
  return {
    headline: `its volume needs ${BUILT_IN}, which runs only on EKS Auto Mode's nodes`,
    evidence: [`That driver is built into those nodes, and cannot be installed on ${nameNodes(nodes)}.`],
    waitHelps: false,
    advice: [
      {
        title: `run the pod on an Auto Mode node, or make the claim anew with a class of ${ORDINARY}`,
        notes: [`The nodeSelector ${COMPUTE_TYPE}=auto asks for such a node.`, MOVING_DATA],
      },
    ],
  };
}
