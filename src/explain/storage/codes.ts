export const STORAGE_CODES = [
  // The claim
  'ClaimMissing',
  'ClaimCreationRefused',
  'ClaimNotOwned',
  'ClaimLost',
  'ClaimBeingDeleted',
  'ClaimHeldByAnotherPod',
  'StaleSelectedNode',
  // The class
  'ClaimHasNoClass',
  'StorageClassMissing',
  'AllowedTopologiesExcludeNodes',
  'TopologyKeyNotReported',
  // The driver
  'CSIDriverNotInstalled',
  'CSIDriverNotOnNode',
  'AttachLimitReached',
  'InsufficientStorageCapacity',
  // The provisioner
  'ProvisioningInProgress',
  'ProvisioningStalled',
  'ProvisioningDenied',
  'ProvisioningQuotaExceeded',
  'ProvisioningRequestInvalid',
  'ProvisioningFailed',
  // The volume
  'VolumeNodeAffinityConflict',
  'VolumeZoneConflict',
  'VolumeNodeGone',
  'VolumesInDifferentPlaces',
  'VolumeMissing',
  'VolumeReleased',
  'NoMatchingVolume',
  'DiskInUse',
  'StorageUnchecked',
] as const;
