import { defineCauses, type Detector, type Finding } from '../finding.js';
import { DOES } from '../wording.js';
import { explainEach, nodesThat, type PlacementContext, type Rejected } from './context.js';

const CAUSES = defineCauses('scheduling', {
  /**
   * The pod needs a feature that is not in the node's `status.declaredFeatures`. Upgrade the kubelet or turn on its
   * feature gate.
   */
  NodeFeatureMissing: {},
});

function featureMissing(rejected: Rejected<'featuresMissing'>): Finding {
  const features = rejected.blocker.features.join(', ');
  return CAUSES.NodeFeatureMissing({
    culprit: `Feature/${features}`,
    headline: () => `it needs ${features}, which ${nodesThat(rejected, DOES)} not declare`,
    advice: [{ title: 'upgrade the kubelet, or turn on that feature gate, on a node', lastResort: true }],
  });
}

export const nodeFeatures: Detector<PlacementContext> = {
  causes: CAUSES,
  detect: (scope) => explainEach(scope, 'featuresMissing', featureMissing),
};
