import { OPT_OUTS } from '../../knowledge/owners.js';
import { own } from '../../model/collections.js';
import { specCulprit, type Case } from '../case.js';
import { defineCauses, type Finding } from '../finding.js';
import type { OutsideController } from './controller.js';

const CAUSES = defineCauses('capacity', {
  /**
   * An annotation tells the platform that makes a node for each pod, such as Fargate, to leave this pod alone, and the
   * cluster has no other nodes. Remove the annotation, or add ordinary nodes.
   */
  PodOptsOutOfPlatform: {},
});

function findings(situation: Case): Finding[] {
  const { pod, owners, snapshot } = situation;
  const row = OPT_OUTS.find(({ key, value }) => own(pod.metadata.annotations, key) === value);
  if (!row || !snapshot.knows('Node') || !snapshot.nodes.every(({ labels }) => own(labels, row.key) === row.onItsNodes))
    return [];
  const { key, value, platform, note } = row;
  const patch = { spec: { template: { metadata: { annotations: { [key]: null } } } } };
  return [
    CAUSES.PodOptsOutOfPlatform({
      headline: `its annotation ${key}: ${value} keeps ${platform} from making a node for it`,
      culprit: specCulprit(situation),
      advice: [
        {
          title: `if it is to run on ${platform}, remove the annotation ${key}`,
          edits: owners.top?.kind === 'Deployment' ? [{ type: 'merge', object: owners.top, patch }] : [],
          notes: [note],
          kinds: ['mendsRoot'],
        },
      ],
    }),
  ];
}

export const platformOptOuts: OutsideController = { causes: CAUSES, detect: findings };
