import type { Edit } from './edit.js';

/** One run of kubectl, as words. Here it only reads: whatever changes something is an `Edit`. */
export interface KubectlCall {
  namespace?: string;
  args: readonly string[];
}

/** Something to do about a stuck pod: advice, some edits, a rollback, new nodes, or waiting. */
export interface Proposal {
  /** An instruction in lower case: "uncordon worker-a". */
  title: string;
  /** One of `COST`. With it, the edits are put to the prover. Without it, this is advice, replayed only for its harm. */
  cost?: number;
  edits?: readonly Edit[];
  /** Replayed after `edits`, as if a command could make them. */
  byHand?: readonly Edit[];
  calls?: readonly KubectlCall[];
  /** For other tools than kubectl, ready for the shell. */
  commands?: readonly string[];
  /** What to set in the source. */
  yaml?: string;
  /** What it costs or risks, and who must act. */
  notes?: readonly string[];
  /** Why it may fail where no replay would show. Any keeps it from being proven. */
  doubts?: readonly string[];
  /** What it does, for the rules of the ranking. */
  kinds?: readonly string[];
  /** A Job starts over. */
  losesWork?: boolean;
  /** Proposal that is shown only where there is no better way. */
  lastResort?: boolean;
}

/** How far a fix strays from what the pod's author wanted, and how much else it touches. Cheaper fixes come first. */
export const COST = {
  /** Takes back the change that did it. */
  undo: 0.5,
  /** Corrects a typo, or something that is plainly wrong. */
  mend: 1,
  /** Adds what is missing, and gives up nothing. */
  complete: 2,
  /** Brings more room: nodes, or what batch work can give up. */
  supply: 3.2,
  /** Changes something shared, or a number that may have been chosen with care. */
  adjust: 4,
  /** Weakens a rule. */
  loosen: 6,
  /** Takes someone's time, and may not work. */
  advice: 6.9,
  /** Gives up a rule. */
  drop: 7,
  /** Cuts a request that nothing shows to be wrong. */
  cut: 8,
  /** Works, but is seldom what anyone wants. */
  lastResort: 9,
} as const;
