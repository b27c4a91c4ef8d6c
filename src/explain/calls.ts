// The kubectl commands that advice offers most.
import type { KubectlCall } from '../model/edit.js';

export const describing = (kind: string, name: string, namespace?: string): KubectlCall[] => [
  { namespace, args: ['describe', kind, name] },
];

export const listing = (kinds: string, namespace: string, ...flags: string[]): KubectlCall[] => [
  { namespace, args: ['get', kinds, ...flags] },
];

export const lastLogLines = (name: string, namespace: string): KubectlCall[] => [
  { namespace, args: ['logs', name, '--all-containers', '--tail=50'] },
];

/** Finds an add-on's pods, wherever it is installed. */
export const podsOfApp = (name: string): KubectlCall[] => [
  { args: ['get', 'pods', '--all-namespaces', '-l', `app.kubernetes.io/name=${name}`] },
];
