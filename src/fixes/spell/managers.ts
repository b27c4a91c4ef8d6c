import { ANNOTATION } from '../../model/annotations.js';
import { own } from '../../model/collections.js';
import type { KubeObject } from '../../model/kinds.js';
import { isBuiltInOwner } from '../../model/owners.js';
import { controllerOf } from '../../model/pods.js';

/** Whatever keeps the object as its source says, and so would undo a patch. */
export function managerOf(object: KubeObject): string | undefined {
  const label = (key: string): string | undefined => own(object.metadata.labels, key);
  const annotation = (key: string): string | undefined => own(object.metadata.annotations, key);
  const controller = controllerOf(object);
  const managedBy = label('app.kubernetes.io/managed-by');
  // The outermost first: Argo CD and Flux often run Helm.
  const marks: [string, string | undefined][] = [
    [
      `the operator behind ${controller?.kind ?? ''}`,
      controller && !isBuiltInOwner(controller) ? controller.name : undefined,
    ],
    ['Argo CD application', annotation(ANNOTATION.argoTracking)?.split(':')[0] ?? label('argocd.argoproj.io/instance')],
    ['Flux HelmRelease', label('helm.toolkit.fluxcd.io/name')],
    ['Flux Kustomization', label('kustomize.toolkit.fluxcd.io/name')],
    ['Helm release', annotation(ANNOTATION.helmRelease)],
    ['the add-on', label('addonmanager.kubernetes.io/mode') === 'Reconcile' ? 'manager' : undefined],
  ];
  return marks.find(([, name]) => name !== undefined)?.join(' ') ?? managedBy;
}
