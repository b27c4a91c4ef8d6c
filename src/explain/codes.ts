import { DEVICE_CODES } from './devices/codes.js';
import { HOLD_CODES } from './holds/codes.js';
import { MISSING_POD_CODES } from './missing-pods/codes.js';
import { OUTSIDE_CODES } from './outside/codes.js';
import { PARTIAL_CODES } from './partial/codes.js';
import { PLACEMENT_CODES } from './placement/codes.js';
import { PREEMPTION_CODES } from './scheduler/codes.js';
import { STARTING_CODES } from './starting/codes.js';
import { STORAGE_CODES } from './storage/codes.js';
import { TERMINATING_CODES } from './terminating/codes.js';

/** Scripts depend on these: add, never rename. Each has a section under docs/causes. */
export const CAUSE_CODES = [
  ...PLACEMENT_CODES,
  ...HOLD_CODES,
  ...PARTIAL_CODES,
  ...PREEMPTION_CODES,
  ...STORAGE_CODES,
  ...STARTING_CODES,
  ...DEVICE_CODES,
  ...OUTSIDE_CODES,
  ...MISSING_POD_CODES,
  ...TERMINATING_CODES,
  'NotTried',
] as const;

export type CauseCode = (typeof CAUSE_CODES)[number];
