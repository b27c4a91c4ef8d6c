export const TERMINATING_CODES = ['PodStuckTerminating', 'PodOnUnreachableNode'] as const;
