// What `--watch` says after its first answer: a line for each workload whose state has changed.
import { groupBy } from '../model/collections.js';
import { count } from '../model/prose.js';
import { nameOf, type PodReport, type Report } from '../model/report.js';
import { prose, type Section } from './document.js';

interface WorkloadState {
  /** What counts as a change. Ages in a summary move all the time, and do not. */
  key: string;
  text: string;
}

/** Just after the cluster has changed, that is only a pod which the scheduler has not tried again yet. */
const fitsNow = ({ verdict, causes }: PodReport): boolean =>
  verdict === 'schedulable' || causes[0]?.code === 'SchedulerDisagrees';

const isOnItsWay = (pod: PodReport): boolean => fitsNow(pod) || (pod.verdict === 'starting' && pod.waitHelps === true);

function stateOf(pods: readonly PodReport[]): WorkloadState {
  const open = pods.filter(({ verdict }) => verdict !== 'running');
  const stuck = open.filter((pod) => !isOnItsWay(pod));
  const [first] = stuck;
  if (!first)
    return open.length > 0
      ? { key: 'moving', text: 'nothing blocks its pods now, and they are on their way' }
      : { key: 'started', text: 'no pod is Pending' };
  const which = first.kind ? '' : `${count(stuck.length, 'pod')} stuck: `;
  return {
    key: JSON.stringify([stuck.length, first.waitHelps, first.causes.map(({ code }) => code)]),
    text: `${which}${first.summary}`,
  };
}

const statesIn = ({ pods }: Report): Map<string, WorkloadState> =>
  new Map(
    [...groupBy(pods, (pod) => `${pod.owner?.kind ?? pod.kind ?? 'Pod'} ${nameOf({ ...pod, ...pod.owner })}`)].map(
      ([name, all]) => [name, stateOf(all)],
    ),
  );

export function updateSections(previous: Report, report: Report): Section[] {
  const [before, after] = [statesIn(previous), statesIn(report)];
  const lines = [...new Set([...before.keys(), ...after.keys()])].flatMap((name) => {
    const [was = stateOf([]), is = stateOf([])] = [before.get(name), after.get(name)];
    // A rollout makes pod after pod, and each is on its way for a moment.
    const isNews = was.key !== is.key && !(was.key === 'started' && is.key === 'moving');
    return isNews ? `${report.time.slice(11, 19)} ${name}: ${is.text}.` : [];
  });
  return [{ blocks: prose(lines) }];
}
