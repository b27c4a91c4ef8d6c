import type { Finding } from './finding.js';

/** Whether waiting helps. Null if that is not known. */
export type WaitHelps = boolean | null;

export const waitHelpsOf = ({ waitHelps = false }: Finding): WaitHelps => waitHelps;

export const waitHelpsAll = (answers: readonly WaitHelps[]): WaitHelps =>
  answers.includes(false) ? false : answers.includes(null) ? null : true;

export const waitHelpsAny = (answers: readonly WaitHelps[]): WaitHelps =>
  answers.includes(true) ? true : answers.includes(null) ? null : false;
