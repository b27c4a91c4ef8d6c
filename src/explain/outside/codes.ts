export const OUTSIDE_CODES = [
  'ScaleUpUnderWay',
  'ScaleUpOverdue',
  'ScaleUpFailed',
  'ScaleUpAtLimit',
  'ScaleUpRefused',
  'NodePoolLimitReached',
  'NoNodePoolMatches',
  'NodePoolMayLaunch',
  'WaitingInQueue',
  'QueueCannotAdmit',
  'HeldByBatchScheduler',
  'WaitingForGang',
] as const;
