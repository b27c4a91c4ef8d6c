// A JSON patch in a shorter form, where one does the same and is as safe to paste twice.
import { groupBy, isDefined } from '../../model/collections.js';
import { isWorkloadKind } from '../../model/kinds.js';
import type { KubeObject } from '../../model/kube/index.js';
import { difference, merged, patched, pathOf, pointer, valueAt, type Patch, type Path } from '../../model/patch.js';

const CONTAINER_LISTS = ['containers', 'initContainers'];
/** Stands for `null` while parts are merged, which would take that for a removal. */
const NULL = '\0';

/** The fields that the patch sets, with `null` for those it removes. Undefined if it works on a list or replaces a mapping. */
function fieldsSetBy(object: KubeObject, patch: Patch): [Path, unknown][] | undefined {
  const changes = difference(object, patched(object, patch)).map((operation): [Path, unknown] => [
    pathOf(operation.path),
    'value' in operation ? operation.value : null,
  ]);
  const isInList = (path: Path, depth: number): boolean => Array.isArray(valueAt(object, path.slice(0, depth)));
  // Containers are merged by name. Any other list is merged by a key that may differ, or replaced unseen.
  const isPlain = ([path, value]: [Path, unknown]): boolean =>
    !JSON.stringify(value).includes('[') &&
    path.every(
      (_, depth) =>
        !isInList(path, depth) || (CONTAINER_LISTS.includes(String(path[depth - 1])) && depth < path.length - 1),
    );
  const isWhole = patch.every(({ path }) => !/\/\d+$/.test(path));
  return changes.length > 0 && isWhole && changes.every(isPlain) ? changes : undefined;
}

function nested(object: unknown, [field, ...rest]: Path, value: unknown): unknown {
  if (field === undefined) return value;
  const inner = nested(valueAt(object, [field]), rest, value);
  return Array.isArray(object)
    ? [{ name: valueAt(object, [field, 'name']), ...(inner as object) }]
    : { [field]: inner };
}

/** The arguments of `kubectl set resources`, if all that changes is amounts of one container. */
function resourceArgs(object: KubeObject, changes: readonly [Path, unknown][]): string[] | undefined {
  const amounts = changes.map(([path, value]) => {
    const [, container = '', side, resource] =
      /^(.*\/containers\/\d+)\/resources\/(requests|limits)\/([\w-]+)$/.exec(pointer(path)) ?? [];
    // To this command, 0 means to remove.
    return side && typeof value === 'string' && value !== '0'
      ? { container, side, amount: `${resource ?? ''}=${value}` }
      : undefined;
  });
  const [first] = amounts;
  if (!first || !amounts.every((each) => each?.container === first.container) || object.kind === 'CronJob')
    return undefined;
  const sides = [...groupBy(amounts.filter(isDefined), ({ side }) => side)];
  const name = String(valueAt(object, [...pathOf(first.container), 'name']));
  return [`--containers=${name}`, ...sides.map(([side, all]) => `--${side}=${all.map(({ amount }) => amount).join()}`)];
}

/** kubectl's verb and what follows the object's name. Only a workload's patches have a shorter form. */
export function shortPatch(object: KubeObject, patch: Patch): [verb: string, ...args: string[]] | undefined {
  const changes = isWorkloadKind(object.kind) ? fieldsSetBy(object, patch) : undefined;
  if (!changes) return undefined;
  const resources = resourceArgs(object, changes);
  if (resources) return ['set resources', ...resources];
  const parts = changes.map(([path, value]) => nested(object, path, value ?? NULL));
  const whole = parts.reduce((all, part) => merged(all, part, true));
  return ['patch', '-p', JSON.stringify(whole).replaceAll(JSON.stringify(NULL), 'null')];
}
