import { directly } from '../model/interruptibly.js';
import type { Hooks } from './query.js';

export type AnalysisHooks = Pick<Hooks, 'progress' | 'interruptibly'>;

/** For every step that can hold the event loop for long. */
export async function analyse<T>(
  { progress, interruptibly = directly }: AnalysisHooks,
  doing: string | undefined,
  work: () => T,
): Promise<T> {
  if (doing !== undefined) progress?.(doing);
  return interruptibly(work);
}
