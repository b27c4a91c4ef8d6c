/** An expected failure. It is shown as its cause and the next step, without a stack. */
export class Failure extends Error {
  constructor(
    message: string,
    readonly nextStep?: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** The command line is at fault, not the cluster or a file. */
export class UsageFailure extends Failure {}

/** Runs a long synchronous step so that Ctrl-C can end it. */
export type Interruptibly = <T>(work: () => T) => Promise<T>;

/** For a caller without a terminal. */
export const directly: Interruptibly = (work) => Promise.resolve().then(work);
