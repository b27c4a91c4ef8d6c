// What is learnt from fields that are about to be dropped. It is kept in the plugin's own annotations.
import { itemsAt, textAt, valueAt } from '../../model/collections.js';
import { maskCredentials } from '../../model/credentials.js';
import { OWNED_FIELDS } from '../../model/history.js';
import { isWorkloadKind, withAnnotations, WORKLOAD_KINDS } from '../../model/kinds.js';
import type { Kind, KubeObject, Labels, PodTemplate } from '../../model/kube/index.js';
import { canBeSlim, isSlim } from '../../model/pods.js';
import { ANNOTATION } from '../../model/well-known.js';
import { templateDigest, unreadDigests } from './digests.js';
import { addSpecNotes, initHosts, registeredDriver, rolesOf } from './pod-notes.js';

const WITH_FIELD_OWNERS = new Set(['Node', 'Deployment', 'StatefulSet', 'DaemonSet', 'LimitRange', 'ResourceQuota']);

function fieldOwners(raw: unknown): string | undefined {
  const owners = itemsAt(raw, 'metadata', 'managedFields').flatMap((entry) => {
    const [manager, operation, time] = ['manager', 'operation', 'time'].map((field) => valueAt(entry, field));
    const owned = OWNED_FIELDS.filter((field) => valueAt(entry, 'fieldsV1', 'f:spec', `f:${field}`));
    return owned.map((field) => ({ field, manager, operation, time }));
  });
  return owners.length > 0 ? maskCredentials(JSON.stringify(owners)) : undefined;
}

const LONGEST_CAUSE = 120;
const DIGESTED = /^(Deployment|StatefulSet|DaemonSet|Job|ReplicaSet|ControllerRevision)$/;

/** `--record` wrote whole command lines here, so whatever may be a value is left out. */
function changeCause(raw: unknown): string | undefined {
  const cause = textAt(raw, 'metadata', 'annotations', 'kubernetes.io/change-cause');
  const words = /^\S*(kubectl|helm|oc) /.test(cause) ? cause.split(' ').slice(0, 3).join(' ') : cause;
  return maskCredentials(words).replace(/=.*/s, '=…').slice(0, LONGEST_CAUSE);
}

function notesOn(object: KubeObject, raw: unknown, isSaved: boolean): Record<string, string | false | undefined> {
  const { kind } = object;
  if (kind === 'Pod') return { [ANNOTATION.initHosts]: object.spec.nodeName && initHosts(raw) };
  const template = valueAt(raw, ...(TEMPLATE_PATHS[kind] ?? []));
  const isWritten = !isSaved && !object.metadata.annotations?.[ANNOTATION.templateDigest];
  const isRevision = kind === 'ReplicaSet' || kind === 'ControllerRevision';
  return {
    [ANNOTATION.templateDigest]: isWritten && DIGESTED.test(kind) && templateDigest(template),
    [ANNOTATION.unreadDigests]: isRevision && unreadDigests(template),
    [ANNOTATION.changeCause]: isRevision && changeCause(raw),
    ...(isWorkloadKind(kind) && !isRevision && rolesOf(object, raw)),
    [ANNOTATION.registersDriver]: kind === 'DaemonSet' && registeredDriver(object, raw),
    [ANNOTATION.fieldOwners]: WITH_FIELD_OWNERS.has(kind) && fieldOwners(raw),
  };
}

/** Where a kind keeps its pod template. */
const TEMPLATE_PATHS: Partial<Record<Kind, readonly string[]>> = {
  ...Object.fromEntries(WORKLOAD_KINDS.map((kind) => [kind, ['spec', 'template']])),
  Pod: [],
  CronJob: ['spec', 'jobTemplate', 'spec', 'template'],
  ControllerRevision: ['data', 'spec', 'template'],
};

/** `object` has just been read from `raw`, and is not shared yet. */
export function withNotes(object: KubeObject, raw: unknown, isSaved: boolean): KubeObject {
  const path = TEMPLATE_PATHS[object.kind];
  const template = path && (valueAt(object, ...path) as PodTemplate | undefined);
  if (template && !(object.kind === 'Pod' && isSlim(object)))
    addSpecNotes(template.spec, valueAt(raw, ...path), isSaved);
  if (object.kind === 'Pod' && canBeSlim(object)) return object;
  if (object.kind === 'StorageClass' && !isSaved) object.allowVolumeExpansion ??= false;
  const notes = Object.entries(notesOn(object, raw, isSaved)).filter(([, note]) => note);
  return notes.length > 0 ? withAnnotations(object, Object.fromEntries(notes) as Labels) : object;
}
