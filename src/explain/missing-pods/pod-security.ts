import type { AdmissionRefusal } from '../../events/failed-create.js';
import { own, unique } from '../../model/collections.js';
import { namespaceOf } from '../../model/kinds.js';
import { templateOf } from '../../model/owners.js';
import { POD_SECURITY_ENFORCE as ENFORCE } from '../../model/well-known-labels.js';
import { defineCauses, type Advice } from '../finding.js';
import type { MissingPodsCause, ShortWorkload } from './cause.js';

export const POD_SECURITY_CAUSES = defineCauses('workloads', {
  /**
   * The namespace enforces a Pod Security level that the template violates. Each violation is listed. Correct them,
   * or have the namespace's `pod-security.kubernetes.io/enforce` label loosened. OpenShift's
   * SecurityContextConstraints have this code too.
   */
  PodSecurityViolated: {},
});

/** What an agent needs to reach its node. No securityContext makes up for these. */
const HOST_ACCESS = /^(host namespaces|hostPath volumes|hostPort|privileged|non-default capabilities)|"hostPath"/;

export function podSecurityViolated(
  { level, violations }: Extract<AdmissionRefusal, { by: 'podSecurity' }>,
  { workload, snapshot }: ShortWorkload,
): MissingPodsCause {
  const name = namespaceOf(workload);
  const namespace = snapshot.get('Namespace', name);
  const isDefault = namespace !== undefined && own(namespace.metadata.labels, ENFORCE) === undefined;
  const needsHost = violations.some((violation) => HOST_ACCESS.test(violation));
  const looser = needsHost || !level.startsWith('restricted') ? 'privileged' : 'baseline';
  const correct: Advice = { title: `correct the settings listed below in ${workload.kind} ${workload.metadata.name}` };
  const loosen: Advice = {
    title: `if it needs them, have an administrator label namespace ${name} ${looser}`,
    edits: [
      {
        type: 'merge',
        object: { kind: 'Namespace', metadata: { name } },
        patch: { metadata: { labels: { [ENFORCE]: looser } } },
      },
    ],
    notes: [`Every pod of ${name} may then do the same. A namespace of its own for this workload is safer.`],
  };
  return {
    cause: POD_SECURITY_CAUSES.PodSecurityViolated,
    because: `namespace ${name} enforces the Pod Security level ${level}, which its pods violate`,
    culprit: `Namespace/${name}`,
    evidence: [
      ...violations.map((violation) => `- ${violation}`),
      isDefault
        ? `The namespace has no label ${ENFORCE}, so the level is the API server's default.`
        : `The namespace's label ${ENFORCE} sets the level.`,
    ],
    advice: needsHost && workload.kind === 'DaemonSet' ? [loosen, correct] : [correct, loosen],
  };
}

const MOST_VIOLATIONS = 6;

export function constraintViolated(violations: readonly string[], { workload }: ShortWorkload): MissingPodsCause {
  const { serviceAccountName = 'default' } = templateOf(workload).spec;
  return {
    cause: POD_SECURITY_CAUSES.PodSecurityViolated,
    because: `no SecurityContextConstraint that ServiceAccount ${serviceAccountName} may use allows its pods`,
    culprit: `ServiceAccount/${namespaceOf(workload)}/${serviceAccountName}`,
    evidence: unique(violations)
      .slice(0, MOST_VIOLATIONS)
      .map((violation) => `- ${violation}`),
    advice: [
      {
        title: `remove the settings listed below from ${workload.kind} ${workload.metadata.name}`,
        notes: ["Without runAsUser and fsGroup, OpenShift gives the pod ids from the namespace's range."],
      },
      { title: `if it needs them, have an administrator grant ${serviceAccountName} a constraint that allows them` },
    ],
  };
}
