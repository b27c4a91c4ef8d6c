// A trial is a cluster with the real scheduler's verdicts on some pods: `{ version, objects, verdicts }`.
import { crossCheck } from '../../src/explain/scheduler/cross-check.js';
import { fits } from '../../src/predicates/blockers.js';
import { replay } from '../../src/predicates/index.js';
import { snapshotOf } from './builders.js';

export const RECORDINGS = new URL('../predicates/recorded/', import.meta.url);

const BROKEN_CLAIM = ['claimMissing', 'claimLost', 'claimDeleting', 'claimUnbound', 'volumeMissing'];
const ALSO_READ_CLAIMS = ['VolumeRestrictions', 'NodeVolumeLimits', 'VolumeZone'];

const isError = ({ status }) =>
  status.conditions.some(({ message }) => message?.includes('running "DynamicResources" filter plugin'));

function outcomeOf(rule, { blockers, unchecked }) {
  if (unchecked.includes(rule)) return 'unchecked';
  return blockers.some((blocker) => blocker.rule === rule) ? 'rejects' : 'accepts';
}

/** One for each pod, node and rule. The replay is not shown the kinds in `unread`. */
export function cellsOf({ version, objects, verdicts }, unread = []) {
  const whole = snapshotOf(objects, { version });
  const shown = snapshotOf(
    objects.filter(({ kind }) => !unread.includes(kind)),
    { version, unread },
  );
  return verdicts.flatMap(({ pod, accepted }) => {
    const hasBrokenClaim = replay(pod, whole)[0].blockers.some(({ reason }) => BROKEN_CLAIM.includes(reason));
    // Every plugin that fetches a broken claim fails on it. The replay says so once, under VolumeBinding.
    const rules = Object.keys(accepted).filter(
      (rule) => !(hasBrokenClaim && ALSO_READ_CLAIMS.includes(rule) && accepted[rule].length === 0),
    );
    return replay(pod, shown).flatMap((verdict) =>
      rules.map((rule) => ({
        pod: pod.metadata.name,
        node: verdict.node.name,
        rule,
        scheduler: accepted[rule].includes(verdict.node.name) ? 'accepts' : 'rejects',
        replay: outcomeOf(rule, verdict),
      })),
    );
  });
}

/** For each pod that fits nowhere, the cross-check with the message of all the default filters. An error has none. */
export function crossChecksOf({ version, objects, verdicts }) {
  const snapshot = snapshotOf(objects, { version });
  return verdicts
    .filter(({ pod }) => !isError(pod))
    .map(({ pod }) => ({ pod, snapshot, verdicts: replay(pod, snapshot) }))
    .filter((situation) => !situation.verdicts.some(fits))
    .map(crossCheck);
}

export const disagreementsOf = (trial) => [
  ...cellsOf(trial).filter(({ scheduler, replay }) => scheduler !== replay),
  ...crossChecksOf(trial).filter(({ agreement }) => agreement !== 'agrees'),
];
