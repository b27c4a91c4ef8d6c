import { condense } from '../../events/condense.js';
import { eventsWith, listNodePods, type StartCheck } from './start.js';

declare module '../finding.js' {
  interface Causes {
    /**
     * A `FailedPrepareDynamicResources` event says that an allocated device cannot be prepared. **Fix:** Check the
     * device driver's pod on that node.
     */
    DevicePreparationFailed: 'start-up';
  }
}

export const unpreparedDevices: StartCheck = (start) =>
  eventsWith(start, 'FailedPrepareDynamicResources')
    .slice(0, 1)
    .map(({ message = '' }) => ({
      code: 'DevicePreparationFailed',
      headline: `the device driver on ${start.nodeName} cannot prepare its devices`,
      message: condense(message),
      culprit: `Node/${start.nodeName}`,
      waitHelps: null,
      advice: [{ title: "have an administrator check the device driver's pod there", calls: [listNodePods(start)] }],
    }));
