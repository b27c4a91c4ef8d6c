// The messages of metadata, nodes and volumes. Their field numbers are those of Kubernetes' generated.proto files,
// which never reuse one.
import { isUsedAnnotation } from '../../model/annotations.js';
import { parseQuantity } from '../../model/quantity.js';
import {
  cached,
  converted,
  damaged,
  flag,
  inline,
  integer,
  kept,
  map,
  message,
  only,
  optional,
  ownText,
  repeated,
  required,
  text,
  type Field,
  type MessageFields,
} from './wire.js';

/** A time that is not set is an empty message. */
export const time = cached(
  converted(message({ 1: kept('seconds', integer) }), ({ seconds }) =>
    typeof seconds === 'number' ? new Date(seconds * 1000).toISOString().replace('.000', '') : undefined,
  ),
);

const quantity = cached(
  converted(message({ 1: required('written', text) }), ({ written }) => {
    if (parseQuantity(written as string) === undefined) throw damaged('a quantity is not valid');
    return written;
  }),
);

export const quantities = (name: string): Field => map(name, quantity);

const ownerReference = message({
  5: optional('apiVersion', text),
  1: required('kind', text),
  3: required('name', text),
  4: optional('uid', text),
  6: kept('controller', flag),
});

const METADATA: MessageFields = {
  1: optional('name', ownText),
  3: optional('namespace', text),
  5: optional('uid', ownText),
  6: optional('resourceVersion', ownText),
  7: optional('generation', integer),
  8: optional('creationTimestamp', time),
  9: optional('deletionTimestamp', time),
  11: map('labels', text),
  12: map('annotations', text, isUsedAnnotation),
  13: repeated('ownerReferences', cached(ownerReference)),
  14: repeated('finalizers', text),
};

export const namedMetadata = required('metadata', message({ ...METADATA, 1: required('name', ownText) }));

/** Pods' and nodes' conditions are numbered alike. */
export const CONDITION: MessageFields = {
  1: required('type', text),
  2: required('status', text),
  4: optional('lastTransitionTime', time),
  5: optional('reason', text),
  6: optional('message', text),
};

const requirement = message({ 1: required('key', text), 2: required('operator', text), 3: repeated('values', text) });

export const labelSelector = message({ 1: map('matchLabels', text), 2: repeated('matchExpressions', requirement) });

export const nodeSelectorTerm = message({
  1: repeated('matchExpressions', requirement),
  2: repeated('matchFields', requirement),
});

const taint = message({
  1: required('key', text),
  2: optional('value', text),
  3: required('effect', text),
  4: optional('timeAdded', time),
});

/** The kubelet's entry for the status is large, and only those for the spec are of use. */
const fieldsOfSpec = cached(
  converted(message({ 1: kept('raw', ownText) }), ({ raw }) =>
    String(raw).includes('"f:spec"') ? JSON.parse(String(raw)) : undefined,
  ),
);

const managedFields = message({
  1: optional('manager', text),
  2: optional('operation', text),
  4: optional('time', time),
  7: optional('fieldsV1', fieldsOfSpec),
});

const status = message({
  1: quantities('capacity'),
  2: quantities('allocatable'),
  4: repeated('conditions', message(CONDITION)),
  7: kept(
    'nodeInfo',
    message({ 7: kept('kubeletVersion', text), 9: kept('operatingSystem', text), 10: kept('architecture', text) }),
  ),
  14: repeated('declaredFeatures', text),
});

export const node = message({
  1: required(
    'metadata',
    message({ ...METADATA, 1: required('name', ownText), 17: repeated('managedFields', managedFields) }),
  ),
  2: required('spec', message({ 4: optional('unschedulable', flag), 5: repeated('taints', taint) })),
  3: required('status', status),
});

export const NAME_REFERENCE: MessageFields = { 1: optional('name', text) };

const readOnly = optional('readOnly', flag);
const volumeID = required('volumeID', text);
const dataSource = message({ 2: required('kind', text), 3: required('name', text) });

const claimSpec = message({
  1: repeated('accessModes', text),
  2: kept('resources', message({ 2: quantities('requests') })),
  3: optional('volumeName', text),
  4: kept('selector', labelSelector),
  5: kept('storageClassName', text),
  6: kept('volumeMode', text),
  7: kept('dataSource', dataSource),
  8: kept('dataSourceRef', dataSource),
  9: kept('volumeAttributesClassName', text),
});

const claimTemplate = message({
  1: kept('metadata', message(only(METADATA, ['name', 'labels', 'annotations']))),
  2: required('spec', claimSpec),
});

const DISKS: MessageFields = {
  3: kept('gcePersistentDisk', message({ 1: required('pdName', text), 4: readOnly })),
  4: kept('awsElasticBlockStore', message({ 1: volumeID, 4: readOnly })),
  8: kept('iscsi', message({ 2: required('iqn', text), 6: readOnly })),
  10: kept('persistentVolumeClaim', message({ 1: required('claimName', ownText), 2: readOnly })),
  11: kept(
    'rbd',
    message({ 1: repeated('monitors', text), 2: required('image', text), 4: optional('pool', text), 8: readOnly }),
  ),
  13: kept('cinder', message({ 1: volumeID })),
  22: kept('azureDisk', message({ 1: kept('diskName', text), 2: kept('diskURI', text) })),
  24: kept('portworxVolume', message({ 1: volumeID })),
  28: kept('csi', message({ 1: required('driver', text) })),
  29: kept('ephemeral', message({ 1: kept('volumeClaimTemplate', claimTemplate) })),
};

/** Its flag `optional` has another number in each place. */
export const configMapReference = (number: number) =>
  message({ 1: inline(NAME_REFERENCE), [number]: kept('optional', flag) });

/** Of these only the type matters. */
const TYPES = {
  ...{ 5: 'gitRepo', 7: 'nfs', 9: 'glusterfs', 12: 'flexVolume', 14: 'cephfs', 15: 'flocker', 16: 'downwardAPI' },
  ...{ 17: 'fc', 18: 'azureFile', 20: 'vsphereVolume', 21: 'quobyte', 23: 'photonPersistentDisk' },
  ...{ 25: 'scaleIO', 27: 'storageos' },
};

const OTHER_SOURCES: MessageFields = {
  ...Object.fromEntries(Object.entries(TYPES).map(([number, type]) => [number, kept(type, message({}))])),
  1: kept('hostPath', message({ 1: required('path', text) })),
  2: kept('emptyDir', message({ 1: optional('medium', text) })),
  6: kept('secret', message({ 1: optional('secretName', text) })),
  19: kept('configMap', configMapReference(4)),
  26: kept('projected', message({ 1: repeated('sources', message({ 3: kept('configMap', configMapReference(4)) })) })),
  30: kept('image', message({ 1: optional('reference', text) })),
};

export const volume = message({ 1: required('name', ownText), 2: inline({ ...DISKS, ...OTHER_SOURCES }) });
export const diskVolume = message({ 1: required('name', ownText), 2: inline(DISKS) });
