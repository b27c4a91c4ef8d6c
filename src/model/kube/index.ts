// The fields of Kubernetes objects that a diagnosis uses. Whatever is not named here is dropped as it is read.
export type * from './addons.js';
export type * from './cluster.js';
export type * from './devices.js';
export type * from './meta.js';
export type * from './pod.js';
export type * from './storage.js';
export type * from './workloads.js';
