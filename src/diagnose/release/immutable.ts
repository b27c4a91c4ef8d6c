// Changes to a live object that the API server refuses.
import type { KubeObject } from '../../model/kinds.js';
import type { ClaimTemplate, LabelSelector } from '../../model/kube/index.js';
import { describeRequirement, requirementsOf } from '../../model/selectors.js';
import type { Snapshot } from '../../model/snapshot.js';
import { requestedBytes } from '../../model/storage.js';
import { liveVersionOf } from './dependencies.js';

const selects = (selector: LabelSelector = {}): string =>
  requirementsOf(selector).map(describeRequirement).sort().join();

const provides = (claim: ClaimTemplate): string =>
  [
    claim.metadata?.name,
    selects({ matchLabels: claim.metadata?.labels }),
    claim.spec.storageClassName,
    requestedBytes(claim),
    claim.spec.accessModes,
  ].join();

/** By field, in a form in which a manifest and what the server made of it are equal. */
function fixedFields(object: KubeObject): Record<string, unknown> {
  switch (object.kind) {
    case 'Deployment':
    case 'ReplicaSet':
    case 'DaemonSet':
      return { selector: selects(object.spec.selector) };
    case 'StatefulSet':
      return {
        selector: selects(object.spec.selector),
        serviceName: object.spec.serviceName,
        podManagementPolicy: object.spec.podManagementPolicy ?? 'OrderedReady',
        volumeClaimTemplates: (object.spec.volumeClaimTemplates ?? []).map(provides).join(),
      };
    case 'PersistentVolumeClaim':
      return { storageClassName: object.spec.storageClassName, accessModes: object.spec.accessModes?.join() };
    case 'PriorityClass':
      return { value: object.value };
    case 'StorageClass':
      return { provisioner: object.provisioner, volumeBindingMode: object.volumeBindingMode };
    default:
      return {};
  }
}

/** The fields that the manifest changes and that cannot be changed. */
export function immutableChanges(manifest: KubeObject, snapshot: Snapshot): string[] {
  const live = liveVersionOf(manifest, snapshot);
  if (!live) return [];
  const before = fixedFields(live);
  // What either leaves out was defaulted, or is not in the dump.
  return Object.entries(fixedFields(manifest)).flatMap(([field, value]) =>
    value === undefined || before[field] === undefined || value === before[field] ? [] : field,
  );
}
