import { fileURLToPath } from 'node:url';
import { karpenter } from './karpenter.js';
import { kueue } from './kueue.js';

/**
 * Each has a Go `module`, `start(cluster, { program, source })` and `situations`. A situation's `stage(cluster, name)`
 * returns once the controller has acted, its `target` is asked about in the namespace `name`, and `answer` is right.
 */
export const CONTROLLERS = [kueue, karpenter];

export const fixtureOf = (controller, name) =>
  fileURLToPath(new URL(`fixtures/${controller.name}/${name}.json`, import.meta.url));

export const argsOf = (name, { target }) => [...[target ?? []].flat(), '-n', name, '-o', 'json'];

/** How a report departs from the right answer. */
export function faultsIn({ pods: [entry] }, { code, waitHelps, says }) {
  if (!entry) return ['there is no entry'];
  const cause = entry.causes.find((it) => it.code === code);
  const words = [cause?.message, ...(cause?.evidence ?? [])].join(' ');
  return [
    !cause && `the causes are ${entry.causes.map((it) => it.code).join()}, without ${code}`,
    entry.waitHelps !== waitHelps && `waitHelps is ${entry.waitHelps}`,
    cause && !says.test(words) && `${says} is not in: ${words}`,
  ].filter(Boolean);
}
