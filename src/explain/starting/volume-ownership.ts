import { lastSeen } from '../../model/event-times.js';
import { specCulprit } from '../case.js';
import { defineCauses, type Detector } from '../finding.js';
import { ago } from '../wording.js';
import { eventsWith, type Start } from './start.js';

const CAUSES = defineCauses('start-up', {
  /**
   * The kubelet is giving every file of a volume to the pod's `fsGroup`, which takes long if there are millions. It
   * says so from 1.33. **Fix:** Wait, since a new pod starts again from the first file. For the next start, set
   * `fsGroupChangePolicy: OnRootMismatch`.
   */
  VolumeOwnershipChanging: {},
});

/** The kubelet reports every minute, but after a pod's first 25 events only one in five minutes gets through. */
const REPORTS_WITHIN = 10 * 60_000;

export const changingOwnership: Detector<Start> = {
  causes: CAUSES,
  detect(start) {
    const [event] = eventsWith(start, 'VolumePermissionChangeInProgress');
    if (!event) return [];
    const { message = '' } = event;
    const volume = /\/volumes\/[^/]+\/([^/\s,]+)/.exec(message)?.[1];
    const files = /processed (\d+) files/.exec(message)?.[1];
    const isGoingOn = start.snapshot.now - lastSeen(event) < REPORTS_WITHIN;
    return [
      CAUSES.VolumeOwnershipChanging({
        headline: `the kubelet is changing the owner of every file of ${volume ? `volume ${volume}` : 'a volume'}`,
        message: `It sets them to the pod's fsGroup, and ${files ? `had done ${files} files` : 'was at it'} ${ago(lastSeen(event), start.snapshot)}.`,
        culprit: specCulprit(start),
        waitHelps: isGoingOn ? true : null,
        prevention: "Set fsGroupChangePolicy: OnRootMismatch in the pod's securityContext, once it runs.",
        advice: [{ title: 'wait, and keep the pod: a new one would start again from the first file' }],
      }),
    ];
  },
};
