export const PARTIAL_CODES = ['RulesUnchecked', 'SchedulerRejected'] as const;
