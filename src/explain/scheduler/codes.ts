export const PREEMPTION_CODES = ['AwaitingPreemption', 'PreemptionVictimStuck'] as const;
