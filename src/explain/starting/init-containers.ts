import { condense } from '../../events/condense.js';
import type { Proposal } from '../../model/edit.js';
import type { ContainerStatus } from '../../model/kube/index.js';
import { isSidecar } from '../../model/pods.js';
import { count, describeDuration } from '../../model/prose.js';
import { specCulprit } from '../case.js';
import { defineCauses, present, type Detector, type Finding } from '../finding.js';
import type { Debt } from '../ties/debt.js';
import { ageOf } from '../wording.js';
import { initWaitNeeds, initWaitOf } from './init-waits.js';
import { eventsWith, inNamespace, type Start, type StartingContainer } from './start.js';

const CAUSES = defineCauses('start-up', {
  /**
   * An init container exits with an error, and the pod stays Pending until it succeeds. The answer gives its restarts
   * and last exit code, and quotes its log. **Fix:** Mend what the log reports. If it was `OOMKilled`, raise its memory limit.
   */
  InitContainerFailing: {},
  /**
   * An init container is still running, or a sidecar has not passed its startup probe. Up to 2 minutes, this is
   * called normal. **Fix:** Wait, or read its log to see what it waits for.
   */
  InitContainerRunning: {},
  /**
   * A running or failing init container names a Service that has no ready pod, or names one that is gone by its
   * cluster DNS name (`db.shop.svc`). If that Service's pod is Pending, its cause leads, and triage groups the two.
   * The name may stand in its command, its variables or its log. **Fix:** Mend what it waits for.
   */
  InitContainerWaiting: {},
});

/** Up to here, a running init container is no cause for a second look. */
const USUAL_RUN = 2 * 60_000;

const isDone = ({ spec, status }: StartingContainer): boolean =>
  isSidecar(spec) ? status?.started === true : status?.state?.terminated?.exitCode === 0;

const readLog = (start: Start, name: string, ...flags: string[]): Proposal => ({
  title: `read the log of ${name}`,
  calls: [inNamespace(start, 'logs', start.pod.metadata.name, '-c', name, ...flags)],
});

function failing(start: Start, { name, state, lastState, restartCount = 0 }: ContainerStatus): Finding | undefined {
  const exit = state?.terminated ?? lastState?.terminated;
  const backingOff = state?.waiting?.reason === 'CrashLoopBackOff';
  if (!backingOff && (!exit?.exitCode || state?.waiting)) return undefined;
  const outOfMemory = exit?.reason === 'OOMKilled';
  const ending = outOfMemory ? 'was OOMKilled' : exit && `exited with code ${exit.exitCode ?? 0}`;
  const restarts = `${backingOff ? 'is in CrashLoopBackOff and ' : ''}has been restarted ${count(restartCount, 'time')}`;
  return CAUSES.InitContainerFailing({
    headline: `its init container ${name} ${outOfMemory ? 'runs out of memory' : 'keeps failing'}`,
    message: `Init container ${name} ${restarts}${ending ? `; it last ${ending}` : ''}.`,
    culprit: specCulprit(start),
    advice: [
      outOfMemory && { title: `raise the memory limit of ${name}` },
      readLog(start, name, ...(state?.running ? ['--previous'] : [])),
    ],
  });
}

function running(start: Start, container: StartingContainer): Finding | undefined {
  const state = container.status?.state?.running;
  if (!state) return undefined;
  const { name } = container.spec;
  const elapsed = ageOf(state.startedAt, start.snapshot);
  const usual = elapsed !== undefined && elapsed < USUAL_RUN;
  const goal = isSidecar(container.spec) ? 'passes its startup probe' : 'exits';
  const probe = eventsWith(start, 'Unhealthy').find(({ involvedObject }) =>
    involvedObject.fieldPath?.endsWith(`{${name}}`),
  );
  return CAUSES.InitContainerRunning({
    headline: usual
      ? `it is starting normally, with init container ${name}`
      : `its init container ${name} is still running`,
    message: `Init container ${name} ${elapsed === undefined ? 'is running' : `has run for ${describeDuration(elapsed)}`}, and the pod stays Pending until it ${goal}.`,
    evidence: probe?.message ? [condense(probe.message)] : [],
    culprit: specCulprit(start),
    waitHelps: usual || null,
    advice: [readLog(start, name)],
  });
}

/** Puts what the container waits for before what is seen of the container itself. */
function withWait(seen: Finding, start: Start, { spec, status }: StartingContainer): Finding {
  const wait = initWaitOf(start.pod, start.snapshot);
  if ((status?.state?.terminated ?? status?.lastState?.terminated)?.reason === 'OOMKilled') return seen;
  const debt: Debt = { role: 'init container', container: spec.name, pods: present([start.pod, wait?.pod]) };
  if (!wait) return seen.with({ debt });
  return CAUSES.InitContainerWaiting({
    headline: `its init container ${spec.name} ${wait.clause}`,
    message: `Init container ${spec.name} ${wait.clause}.`,
    evidence: [seen.message],
    culprit: wait.culprit,
    debt,
    needsNoChange: true,
    waitHelps: null,
    advice: [...wait.advice, ...(seen.advice ?? [])],
  });
}

/** They run in order, so only the first that is not done matters. */
export const unfinishedInit: Detector<Start> = {
  causes: CAUSES,
  needs: initWaitNeeds,
  detect(start) {
    const current = start.containers.find((container) => container.init && !isDone(container));
    const finding = current?.status && (failing(start, current.status) ?? running(start, current));
    return finding ? [withWait(finding, start, current)] : [];
  },
};
