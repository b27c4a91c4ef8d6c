import { ANNOTATION } from '../../model/annotations.js';
import type { Pod } from '../../model/kube/index.js';
import { batchScheduler } from './batch-scheduler.js';

const queueOf = ({ metadata }: Pod): string | undefined => metadata.labels?.['kai.scheduler/queue'];

export const kai = batchScheduler({
  product: 'KAI',
  schedulerName: 'kai-scheduler',
  domain: 'kai.scheduler',
  queueOf,
  groupOf: ({ metadata }) => metadata.annotations?.[ANNOTATION.kaiGroup],
  advice: (pod) => ({
    title: "compare the queue's quota and limit with what it has allocated",
    notes: ['Only a preemptible workload may go over the quota, and none over the limit.'],
    calls: [{ args: ['describe', 'queues.scheduling.run.ai', ...[queueOf(pod) ?? []].flat()] }],
  }),
});
