import type { DeviceSelector } from '../../model/kube/index.js';
import type { Program, Selection } from './cel/compile.js';
import type { PublishedDevice } from './inventory.js';

/** A program that uses the library may run for months. */
const MAX_CACHED = 1000;

let compile: ((expression: string) => Program) | undefined;
const programs = new Map<string, Program>();

/** Loads the CEL library, which is large. Until then every selector is unknown. */
export async function loadDeviceSelectors(): Promise<void> {
  compile ??= (await import('./cel/compile.js')).compile;
}

function programOf(expression: string): Program | undefined {
  if (compile && !programs.has(expression)) {
    if (programs.size >= MAX_CACHED) programs.clear();
    programs.set(expression, compile(expression));
  }
  return programs.get(expression);
}

/** Whether a device meets all the selectors. As in the scheduler, the first that does not pass decides. */
export function select(selectors: readonly DeviceSelector[] | undefined, device: PublishedDevice): Selection {
  for (const { cel } of selectors ?? []) {
    const selection = (cel && programOf(cel.expression)?.(device)) ?? 'unknown';
    if (selection !== true) return selection;
  }
  return true;
}
