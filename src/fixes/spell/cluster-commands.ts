// Commands for edits to nodes, storage and other pods.
import { ANNOTATION } from '../../model/annotations.js';
import type { Edit } from '../edit.js';
import { difference, patched, setAt } from '../../model/patch.js';
import { callOn, naming, patchCall, remake, throughPatch, type Pipeline } from './kubectl.js';

const MOST_NODES_NAMED = 8;

const onNode = (verb: 'cordon' | 'uncordon', name: string): Pipeline => [
  { args: [verb, name.startsWith('-') ? `node/${name}` : name] },
];

function labelCall(
  { nodes, selector }: Extract<Edit, { type: 'labelNodes' }>,
  change: string,
  narrowing = '',
): Pipeline {
  const which =
    selector && nodes.length > MOST_NODES_NAMED ? ['nodes', '-l', selector + narrowing] : naming('node', nodes);
  return [{ args: ['label', ...which, change] }];
}

export function clusterCommands(edit: Edit): Pipeline[] {
  switch (edit.type) {
    case 'podSpec':
    case 'workload':
    case 'replacePod':
      return [];
    case 'labelNodes':
      return [labelCall(edit, `${edit.key}=${edit.value}`, `,!${edit.key}`)];
    case 'uncordon':
      return [onNode('uncordon', edit.node)];
    case 'movePod': {
      // Without the cordon, the replacement could take the same room again.
      const node = edit.pod.spec.nodeName ?? '';
      return [onNode('cordon', node), [callOn('delete', [edit.pod])], onNode('uncordon', node)];
    }
    case 'patchClass':
      return [patchCall([edit.storageClass], edit.patch)];
    case 'copyClass':
      return [throughPatch(edit.from, [setAt(edit.from, ['metadata'], { name: edit.name })], 'create')];
    case 'patchVolume':
      return [patchCall([edit.volume], edit.patch)];
    case 'patchClaim':
      return [patchCall([edit.claim], edit.patch)];
    case 'unselectNode':
      return [[callOn('annotate', [edit.claim], `${ANNOTATION.selectedNode}-`)]];
    case 'remakeClaim':
      return [remake(edit.claim, edit.patch)];
  }
}

export function clusterUndo(edit: Edit): Pipeline | undefined {
  switch (edit.type) {
    case 'labelNodes':
      // The selector would also catch nodes that had the label before.
      return edit.nodes.length <= MOST_NODES_NAMED ? labelCall(edit, `${edit.key}-`) : undefined;
    case 'uncordon':
      return onNode('cordon', edit.node);
    case 'patchClass':
      return patchCall([edit.storageClass], difference(patched(edit.storageClass, edit.patch), edit.storageClass));
    default:
      return undefined;
  }
}
