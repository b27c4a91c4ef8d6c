import { labelSelector, METADATA, quantities } from './meta.js';
import {
  flag,
  inline,
  kept,
  message,
  only,
  optional,
  ownText,
  repeated,
  required,
  text,
  type MessageFields,
} from './wire.js';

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

const OTHER_SOURCES: MessageFields = {
  1: kept('hostPath', message({ 1: required('path', text) })),
  2: kept('emptyDir', message({ 1: optional('medium', text) })),
  6: kept('secret', message({ 1: optional('secretName', text) })),
  19: kept('configMap', message({ 1: inline(NAME_REFERENCE) })),
  30: kept('image', message({ 1: optional('reference', text) })),
};

export const volume = message({ 1: required('name', ownText), 2: inline({ ...DISKS, ...OTHER_SOURCES }) });
export const diskVolume = message({ 1: required('name', ownText), 2: inline(DISKS) });
