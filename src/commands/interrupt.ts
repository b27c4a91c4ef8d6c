// Ctrl-C. A signal's listener waits for the event loop, which an analysis can hold for seconds.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Script } from 'node:vm';
import { textAt } from '../model/collections.js';

/** A script reaches only what is global. */
const WORK = 'kubectl-why-pending.work';
let script: Script | undefined;

/** Runs synchronous work so that V8 abandons it on Ctrl-C. The signal's listeners are then called as usual. */
export async function interruptibly<T>(work: () => T): Promise<T> {
  // Node.js takes the listeners off meanwhile, which would lose a signal that is queued. Two turns include a poll.
  await nextTurn();
  await nextTurn();
  script ??= new Script(`globalThis[Symbol.for('${WORK}')]()`);
  Reflect.set(globalThis, Symbol.for(WORK), work);
  try {
    return script.runInThisContext({ breakOnSigint: true, displayErrors: false }) as T;
  } catch (error) {
    if (textAt(error, 'code') === 'ERR_SCRIPT_EXECUTION_INTERRUPTED') process.emit('SIGINT', 'SIGINT');
    throw error;
  } finally {
    Reflect.deleteProperty(globalThis, Symbol.for(WORK));
  }
}
