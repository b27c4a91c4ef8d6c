import { ANNOTATION } from './annotations.js';
import { own } from './collections.js';
import type { KubeObject } from './kinds.js';
import { isBuiltInOwner } from './owners.js';
import { controllerOf } from './pods.js';

/** The controller that would put back, within moments, whatever is changed in the object. */
export function operatorOf(object: KubeObject): string | undefined {
  const controller = controllerOf(object);
  if (controller && !isBuiltInOwner(controller) && controller.kind !== 'Pod')
    return `the operator behind ${controller.kind} ${controller.name}`;
  return own(object.metadata.labels, 'addonmanager.kubernetes.io/mode') === 'Reconcile'
    ? 'the add-on manager'
    : undefined;
}

/** Whatever keeps the object as its source says, and so would undo a patch. */
export function managerOf(object: KubeObject): string | undefined {
  const label = (key: string): string | undefined => own(object.metadata.labels, key);
  const annotation = (key: string): string | undefined => own(object.metadata.annotations, key);
  const managedBy = label('app.kubernetes.io/managed-by');
  // The outermost first: Argo CD and Flux often run Helm.
  const marks: [string, string | undefined][] = [
    ['Argo CD application', annotation(ANNOTATION.argoTracking)?.split(':')[0] ?? label('argocd.argoproj.io/instance')],
    ['Flux HelmRelease', label('helm.toolkit.fluxcd.io/name')],
    ['Flux Kustomization', label('kustomize.toolkit.fluxcd.io/name')],
    ['Helm release', annotation(ANNOTATION.helmRelease)],
  ];
  return operatorOf(object) ?? marks.find(([, name]) => name !== undefined)?.join(' ') ?? managedBy;
}
