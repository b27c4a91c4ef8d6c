export const PARTIAL_CODES = ['RulesUnchecked', 'VolumeRejected', 'SchedulerRejected'] as const;
