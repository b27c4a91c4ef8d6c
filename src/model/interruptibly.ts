/** Runs a long synchronous step so that Ctrl-C can end it. */
export type Interruptibly = <T>(work: () => T) => Promise<T>;

/** For a caller without a terminal. */
export const directly: Interruptibly = (work) => Promise.resolve().then(work);
