import { ANNOTATION } from '../../model/annotations.js';
import { batchScheduler } from './batch-scheduler.js';

export const yunikorn = batchScheduler({
  product: 'YuniKorn',
  schedulerName: 'yunikorn',
  domain: 'yunikorn.apache.org',
  queueOf: ({ metadata: { labels, annotations } }) =>
    labels?.[ANNOTATION.yunikornQueue] ?? annotations?.[ANNOTATION.yunikornQueue] ?? labels?.queue,
  groupOf: ({ metadata: { labels } }) => labels?.['yunikorn.apache.org/app-id'] ?? labels?.applicationId,
  advice: () => ({
    title: "compare the queue's usage with its maximum in YuniKorn's web UI",
    notes: ["The queues are set in the ConfigMap yunikorn-configs, in YuniKorn's namespace."],
  }),
});
