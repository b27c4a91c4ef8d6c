export const HOLD_CODES = [
  'SchedulingGated',
  'SchedulerNameMistyped',
  'SchedulerAbsent',
  'PodBeingDeleted',
  'SchedulerDisagrees',
] as const;
