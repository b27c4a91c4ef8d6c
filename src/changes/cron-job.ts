// A CronJob keeps no revisions, but its Jobs show what its template was, and it shows what that is now.
import { sortBy } from '../model/collections.js';
import type { Job } from '../model/kube/index.js';
import { childrenOf, ownersOf, templateOf } from '../model/owners.js';
import { under } from '../model/patch.js';
import { conditionOf } from '../model/pods.js';
import { listOf } from '../model/prose.js';
import { culpritsAmong } from './revision.js';
import { referenceTo, type Suspect, type SuspectSource } from './suspect.js';
import { fieldChanges } from './template-fields.js';

export const cronJobSuspects: SuspectSource = (incident) => {
  const { workload: job, snapshot } = incident;
  const cronJob = job?.kind === 'Job' ? ownersOf(job, snapshot).top : undefined;
  if (job?.kind !== 'Job' || cronJob?.kind !== 'CronJob') return [];
  const completed = childrenOf(cronJob, snapshot).filter(
    (other): other is Job => other.kind === 'Job' && conditionOf(other, 'Complete')?.status === 'True',
  );
  const last = sortBy(completed, ({ metadata }) => metadata.creationTimestamp ?? '').slice(-1);
  return [cronJob, ...last]
    .flatMap((model): Suspect[] => {
      const fields = culpritsAmong(fieldChanges(templateOf(model).spec, job.spec.template.spec), job, incident);
      if (fields.length === 0) return [];
      const [specPatch, did] = [fields.flatMap(({ restore }) => restore), listOf(fields.map((field) => field.did))];
      const title = listOf(fields.map(({ undoing }) => undoing));
      return [
        {
          code: 'TemplateChanged',
          isOfTemplate: true,
          message:
            model === cronJob
              ? `Job ${job.metadata.name} is of an earlier template, which ${did}. The CronJob has been corrected since.`
              : `Since Job ${model.metadata.name} completed, a change to the CronJob ${did}.`,
          objects: [referenceTo(cronJob)],
          undo: [{ type: 'remake', object: job, patch: under(['spec', 'template', 'spec'], specPatch) }],
          reversals: fields.some(({ isLossy }) => isLossy)
            ? []
            : [{ kind: 'restoreField', title, change: { specPatch } }],
        },
      ];
    })
    .slice(0, 1);
};
