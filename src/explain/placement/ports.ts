import { unique } from '../../model/collections.js';
import { qualifiedName } from '../../model/kinds.js';
import { revisionOf } from '../../model/owners.js';
import { isSibling } from '../culprits.js';
import { namePods } from '../pod-names.js';
import { alikeRejections, nodesOf, type Alike } from '../rejections.js';
import { isLeaving } from '../terminating/index.js';
import { describePort } from '../wording.js';
import { locate, theNodes, type Located, type Scope } from './scope.js';

function portTaken(scope: Scope, alike: Alike<'portTaken'>): Located {
  const { pod, owners } = scope;
  const { port, holder } = alike[0].blocker;
  const holders = unique(alike.map(({ blocker }) => blocker.holder));
  const isOwn = holders.every((other) => isSibling(scope, other));
  const leaving = holders.filter((other) => isLeaving(other, scope.snapshot));
  const by = isOwn ? 'its own workload' : holders.length === 1 ? qualifiedName(holder) : 'other pods';
  const evidence = [
    pod.spec.hostNetwork && 'The pod has hostNetwork, so each of its containerPorts is a host port.',
    !isOwn && holder.spec.hostNetwork && `${qualifiedName(holder)} holds the port through the host network.`,
    isOwn && revisionOf(holder) === revisionOf(pod) && 'A host port allows one replica on a node.',
    isOwn &&
      owners.top?.kind === 'DaemonSet' &&
      leaving.length === 0 &&
      'With maxSurge, a DaemonSet keeps the old pod until the new one is ready, so each waits for the other.',
    leaving.length > 0 && `Terminating, and about to free it: ${namePods(leaving)}.`,
  ].filter((line) => typeof line === 'string');
  const sharePort = {
    title: `give this pod or ${qualifiedName(holder)} another host port, or stop running one of them`,
    notes: ['Clients reach them by that number, so their owners must choose. If neither needs it, use a Service.'],
    lastResort: true,
  };
  return locate(alike, {
    code: 'HostPortTaken',
    headline: `host port ${describePort(port)} is taken by ${by} on ${theNodes(scope, nodesOf(alike))}`,
    culprit: `HostPort/${describePort(port)}`,
    evidence,
    waitHelps: leaving.length > 0,
    advice: isOwn || leaving.length > 0 ? [] : [sharePort],
  });
}

export const portFindings = (scope: Scope): Located[] =>
  alikeRejections(scope.meant, 'portTaken', ({ port }) => describePort(port)).map((alike) => portTaken(scope, alike));
