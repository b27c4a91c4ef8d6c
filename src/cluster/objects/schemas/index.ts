import type { Kind, ObjectOf } from '../../../model/kinds.js';
import { ADDON_SCHEMAS } from './addons.js';
import { CLUSTER_SCHEMAS } from './cluster.js';
import { DEVICE_SCHEMAS } from './devices.js';
import type { Body } from './meta.js';
import { pod } from './pod.js';
import { STORAGE_SCHEMAS } from './storage.js';
import type { Schema } from './values.js';
import { WORKLOAD_SCHEMAS } from './workloads.js';

export const SCHEMAS: { [K in Kind]: Schema<Body<ObjectOf<K>>> } = {
  Pod: pod,
  ...CLUSTER_SCHEMAS,
  ...WORKLOAD_SCHEMAS,
  ...STORAGE_SCHEMAS,
  ...DEVICE_SCHEMAS,
  ...ADDON_SCHEMAS,
};
