// The words of an init container's command that may be hosts. Until one proves to be a host, it may be a password.
import { own } from './collections.js';
import { namespaceOf, withAnnotations } from './kinds.js';
import type { Pod } from './kube/index.js';
import type { Read, Snapshot } from './snapshot.js';
import { ANNOTATION } from './well-known.js';

export interface ServiceName {
  namespace: string;
  name: string;
}

export const isClusterDnsName = (host: string): boolean => /\.[^.]+\.svc(\.|$)/.test(host);

/** `db`, `db.data`, `db.data.svc.cluster.local`, or a StatefulSet's member before any of these. */
export function serviceBehind(host: string, pod: Pod): ServiceName {
  const labels = host.replace(/\.svc(\..*)?$/, '').split('.');
  const isMember =
    labels.length > 2 || (labels.length === 2 && !isClusterDnsName(host) && /-\d+$/.test(labels[0] ?? ''));
  const [name = '', namespace = namespaceOf(pod)] = labels.slice(Number(isMember));
  return { name, namespace };
}

export function isHost(word: string, pod: Pod, snapshot: Snapshot): boolean {
  const { name, namespace } = serviceBehind(word, pod);
  return isClusterDnsName(word) || snapshot.get('Service', name, namespace) !== undefined;
}

export const possibleHostsOf = (pod: Pod): { container: string; word: string }[] =>
  (own(pod.metadata.annotations, ANNOTATION.initHosts)?.split(',') ?? []).map((pair) => {
    const [container = '', word = ''] = pair.split('=');
    return { container, word };
  });

/** With `?` for each word that is no host, or `?.?` if it pointed to another namespace: the same lists are then read. */
export function withOnlyHosts(pod: Pod, snapshot: Snapshot): Pod {
  const pairs = possibleHostsOf(pod).map(({ container, word }) => {
    const blank = serviceBehind(word, pod).namespace === namespaceOf(pod) ? '?' : '?.?';
    return `${container}=${isHost(word, pod, snapshot) ? word : blank}`;
  });
  return pairs.length > 0 ? withAnnotations(pod, { [ANNOTATION.initHosts]: pairs.join() }) : pod;
}

/** An older saved file records that a Service was asked for by each word. */
export function readsWithOnlyHosts(snapshot: Snapshot): Read[] {
  const asked = snapshot
    .list('Pod')
    .flatMap((pod) =>
      possibleHostsOf(pod).map(({ word }) => ({ ...serviceBehind(word, pod), isHost: isHost(word, pod, snapshot) })),
    );
  return snapshot.facts.reads.filter(({ kind, namespace, name }) => {
    const words = kind === 'Service' ? asked.filter((one) => one.name === name && one.namespace === namespace) : [];
    return words.length === 0 || words.some((word) => word.isHost);
  });
}
