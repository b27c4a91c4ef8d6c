// What `--watch` says after its first answer.
import { groupBy, unique } from '../model/collections.js';
import { count } from '../model/prose.js';
import type { PodReport, Report } from '../model/report.js';
import { prose, type Section } from './document.js';
import { titleOf } from './report-sections.js';

/** Just after a change, a scheduler that disagrees has only not tried the pod again yet. */
const fitsNow = ({ verdict, causes }: PodReport): boolean =>
  verdict === 'schedulable' || causes[0]?.code === 'SchedulerDisagrees';

const isOnItsWay = (pod: PodReport): boolean => fitsNow(pod) || (pod.verdict === 'starting' && pod.waitHelps === true);

/** A change of `key` is news. Ages in a summary move all the time, and are not. */
function stateOf(pods: readonly PodReport[] = []): { key: string; text: string } {
  const open = pods.filter(({ verdict }) => verdict !== 'running');
  const stuck = open.filter((pod) => !isOnItsWay(pod));
  const [first] = stuck;
  if (open.length === 0) return { key: 'started', text: 'no pod is Pending' };
  if (!first) return { key: 'moving', text: 'nothing blocks its pods now, and they are on their way' };
  const which = first.kind ? '' : `${count(stuck.length, 'pod')} stuck: `;
  const key = JSON.stringify([stuck.length, first.waitHelps, first.causes.map(({ code }) => code)]);
  return { key, text: `${which}${first.summary}` };
}

/** A line for each workload whose state has changed. */
export function updateSections(previous: Report, report: Report): Section[] {
  const [before, after] = [groupBy(previous.pods, titleOf), groupBy(report.pods, titleOf)];
  const lines = unique([...before.keys(), ...after.keys()]).flatMap((name) => {
    const [was, is] = [stateOf(before.get(name)), stateOf(after.get(name))];
    // A rollout makes pod after pod, and each is on its way for a moment.
    const isNews = was.key !== is.key && !(was.key === 'started' && is.key === 'moving');
    return isNews ? `${report.time.slice(11, 19)} ${name}: ${is.text}.` : [];
  });
  return [{ blocks: prose(lines) }];
}
