export const HOLD_CODES = [
  'SchedulingGated',
  'SchedulerNameMistyped',
  'SchedulerAbsent',
  'SchedulerSilent',
  'PodBeingDeleted',
  'SchedulerDisagrees',
] as const;
