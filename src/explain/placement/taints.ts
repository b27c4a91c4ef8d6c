import { isControlPlaneKey } from '../../knowledge/node-roles.js';
import { groupBy } from '../../model/collections.js';
import type { Taint } from '../../model/kube/index.js';
import { describeTaint, managedTaintPurpose } from '../../model/taints.js';
import { isRetiredKey } from '../../model/well-known-labels.js';
import { specCulprit } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { tolerationOrigin } from '../origins.js';
import { alikeRejections, nodesOf, type Alike } from '../rejections.js';
import { tolerationTypo, type TolerationTypo } from '../typos.js';
import { describeOwnTolerations, describeToleration, HAS } from '../wording.js';
import { locate, nodesThat, theNodes, type PlacementContext } from './context.js';

export const TAINT_CAUSES = defineCauses('scheduling', {
  /**
   * A node has a `NoSchedule` or `NoExecute` taint for which the pod has no toleration. The taint is read from the
   * node, as current schedulers do not name it. Add the toleration if the pod belongs there.
   */
  UntoleratedTaint: {},
  /**
   * The pod has a toleration that nearly matches the taint. Mend it. The toleration may:
   *
   * - have no operator and no value, which means `Equal` to `""`, while the taint has a value;
   * - have another value or effect. Both must be equal, unless it uses `Exists` or omits `effect`;
   * - have a mistyped key, or name `…/master` where the taint is `…/control-plane`.
   */
  TolerationMismatch: {},
});

const COMPARISONS: Partial<Record<string, string>> = { Gt: 'wants a value above', Lt: 'wants a value below' };

function explainTypo({ kind, toleration }: TolerationTypo, taint: Taint): string {
  switch (kind) {
    case 'missingOperator':
      return `The toleration has no value and ${toleration.operator ? 'the operator' : 'no operator, which means'} Equal, so it matches only an empty value; the taint's is "${taint.value ?? ''}". The operator Exists matches any value.`;
    case 'wrongValue':
      return `The toleration ${COMPARISONS[toleration.operator ?? ''] ?? 'has the value'} "${toleration.value ?? ''}"; the taint's is "${taint.value ?? ''}".`;
    case 'wrongEffect':
      return `The toleration names the effect ${toleration.effect ?? ''}; the taint's is ${taint.effect}.`;
    case 'renamedKey':
      return `The pod tolerates ${describeToleration(toleration)}, the ${isRetiredKey(taint.key) ? 'newer' : 'retired'} name of that taint.`;
    case 'mistypedKey':
      return `The pod tolerates ${describeToleration(toleration)}, which looks like a mistyping of that key.`;
  }
}

function mismatch(scope: PlacementContext, alike: Alike<'untoleratedTaint'>, typo: TolerationTypo): Finding {
  const { taint } = alike[0].blocker;
  const origin = tolerationOrigin(scope, typo.toleration);
  return locate(
    alike,
    TAINT_CAUSES.TolerationMismatch({
      headline: `its toleration does not match the taint ${describeTaint(taint)} on ${theNodes(scope, nodesOf(alike))}`,
      culprit: specCulprit(scope),
      evidence: [explainTypo(typo, taint), ...origin.evidence],
      advice: origin.advice,
    }),
  );
}

function purposeOf({ key }: Taint): string[] {
  if (isControlPlaneKey(key)) return ['That taint keeps ordinary pods off the control plane.'];
  return key === 'CriticalAddonsOnly' ? ["That taint keeps the node for the cluster's own add-ons."] : [];
}

function untolerated(
  scope: PlacementContext,
  [first, ...others]: readonly [Alike<'untoleratedTaint'>, ...Alike<'untoleratedTaint'>[]],
): Finding {
  const rejections = [first, ...others].flat();
  const nodes = nodesOf(rejections);
  const { taint } = first[0].blocker;
  const isOneTaint = others.length === 0;
  return locate(
    rejections,
    TAINT_CAUSES.UntoleratedTaint({
      headline: isOneTaint
        ? `it does not tolerate the taint ${describeTaint(taint)} on ${theNodes(scope, nodes)}`
        : `${nodesThat(scope, nodes, HAS)} taints that it does not tolerate`,
      culprit: `Taint/${taint.key}`,
      evidence: [...(isOneTaint ? purposeOf(taint) : []), describeOwnTolerations(scope.pod)],
    }),
  );
}

/** Taints that someone set to keep a pool apart. */
function detect(scope: PlacementContext): Finding[] {
  const byTaint = alikeRejections(scope.meant, 'untoleratedTaint', ({ taint }) => describeTaint(taint)).filter(
    ([{ blocker }]) => !managedTaintPurpose(blocker.taint.key),
  );
  const byTypo = groupBy(byTaint, ([{ blocker }]) => tolerationTypo(blocker.taint, scope.pod.spec.tolerations));
  return [...byTypo].map(([typo, taints]) => (typo ? mismatch(scope, taints[0], typo) : untolerated(scope, taints)));
}

export const taints: Detector<PlacementContext> = { causes: TAINT_CAUSES, detect };
