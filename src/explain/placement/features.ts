import { defineCauses, type Detector, type Finding } from '../finding.js';
import { alikeRejections, nodesOf } from '../rejections.js';
import { locate, nodesThat, type PlacementContext } from './context.js';

export const FEATURE_CAUSES = defineCauses('scheduling', {
  /**
   * The pod needs a feature that is not in the node's `status.declaredFeatures`. Upgrade the kubelet or turn on its
   * feature gate.
   */
  NodeFeatureMissing: {},
});

const detect = (scope: PlacementContext): Finding[] =>
  alikeRejections(scope.meant, 'featuresMissing').map((alike) => {
    const features = alike[0].blocker.features.join(', ');
    return locate(
      alike,
      FEATURE_CAUSES.NodeFeatureMissing({
        headline: `it needs ${features}, which ${nodesThat(scope, nodesOf(alike), ['does', 'do'])} not declare`,
        culprit: `Feature/${features}`,
        advice: [{ title: 'upgrade the kubelet, or turn on that feature gate, on a node', lastResort: true }],
      }),
    );
  });

export const nodeFeatures: Detector<PlacementContext> = { causes: FEATURE_CAUSES, detect };
