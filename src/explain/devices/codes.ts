export const DEVICE_CODES = [
  'DeviceClaimMissing',
  'DeviceClaimUnusable',
  'DeviceClaimAllocatedElsewhere',
  'DeviceClassMissing',
  'NoDevicesPublished',
  'DeviceSelectorUnmatched',
  'DeviceSelectorFails',
  'DevicesTainted',
  'DevicesTaken',
  'TooFewDevices',
  'DeviceConstraintUnmet',
  'DevicesUnchecked',
] as const;
