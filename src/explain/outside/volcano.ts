import { ANNOTATION } from '../../model/annotations.js';
import { namespaceOf } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { batchScheduler } from './batch-scheduler.js';

const groupOf = ({ metadata: { annotations } }: Pod): string | undefined =>
  annotations?.[ANNOTATION.podGroup] ?? annotations?.[ANNOTATION.volcanoGroup];

export const volcano = batchScheduler({
  product: 'Volcano',
  schedulerName: 'volcano',
  domain: 'volcano.sh',
  queueOf: ({ metadata }) =>
    metadata.annotations?.[ANNOTATION.volcanoQueue] ?? metadata.labels?.['volcano.sh/queue-name'],
  groupOf,
  advice: (pod) => ({
    title: 'see what its PodGroup is waiting for',
    notes: ['Volcano starts a group only when its queue has room and all of its minMember pods fit at once.'],
    calls: [
      { namespace: namespaceOf(pod), args: ['describe', 'podgroups.scheduling.volcano.sh', groupOf(pod) ?? []].flat() },
    ],
  }),
});
