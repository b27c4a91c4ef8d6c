export const MISSING_POD_CODES = [
  'QuotaExceeded',
  'QuotaNeedsResources',
  'LimitRangeViolated',
  'PodSecurityViolated',
  'AdmissionDenied',
  'WebhookUnreachable',
  'ServiceAccountMissing',
  'PriorityClassMissing',
  'RuntimeClassMissing',
  'PodCreationFailed',
  'WorkloadSuspended',
] as const;
