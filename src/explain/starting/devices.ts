import { condense } from '../../events/condense.js';
import { defineCauses, type Detector } from '../finding.js';
import { eventsWith, listNodePods, type Start } from './start.js';

const CAUSES = defineCauses('start-up', {
  /**
   * A `FailedPrepareDynamicResources` event says that an allocated device cannot be prepared. **Fix:** Check the
   * device driver's pod on that node.
   */
  DevicePreparationFailed: {},
});

export const unpreparedDevices: Detector<Start> = {
  causes: CAUSES,
  detect: (start) =>
    eventsWith(start, 'FailedPrepareDynamicResources')
      .slice(0, 1)
      .map(({ message = '' }) =>
        CAUSES.DevicePreparationFailed({
          headline: `the device driver on ${start.nodeName} cannot prepare its devices`,
          message: condense(message),
          culprit: `Node/${start.nodeName}`,
          waitHelps: null,
          advice: [
            { title: "have an administrator check the device driver's pod there", calls: [listNodePods(start)] },
          ],
        }),
      ),
};
