// An operator's object that was asked about, and has no pod.
import { own } from '../model/collections.js';
import type { CustomResource } from '../model/custom-resources.js';
import { reporterOf } from '../model/history.js';
import { groupOf, namespaceOf } from '../model/kinds.js';
import { nameWorkloadOf } from '../model/owners.js';
import { listOf } from '../model/prose.js';
import type { Snapshot } from '../model/snapshot.js';
import { ANNOTATION } from '../model/well-known.js';
import { culpritOf, defineCauses, type Finding } from './finding.js';
import { USUAL_REACTION } from './ties/custom-statements.js';
import type { Debt } from './ties/debt.js';
import { withEvidence } from './ties/evidence.js';
import { partiesTo } from './ties/parties.js';
import { isYoungerThan } from './wording.js';

const CAUSES = defineCauses('workloads', {
  /**
   * A custom resource that is named has no status and owns no pod or workload, so its controller has not acted on it.
   * The controller is looked for by its image, and its state and log are quoted. **Fix:** Get it to run, and to watch
   * that namespace.
   */
  OperatorHasNotActed: {},
  /**
   * A custom resource that is named owns no pod or workload, and its status or its operator's log reports a fault. That is
   * quoted, after the faults of the objects that it refers to or owns. **Fix:** Mend what the deepest one reports.
   */
  OperatorReportsFault: { waitHelps: null },
});

export function idleResourceFinding(resource: CustomResource, snapshot: Snapshot): Finding {
  const { apiVersion, kind, metadata } = resource;
  const [group, namespace] = [groupOf(apiVersion), namespaceOf(resource)];
  const debt: Debt = {
    role: 'operator',
    program: `${group}/${kind}`,
    reporters: snapshot.eventsAbout(resource).map(reporterOf),
    isHunch: resource.hasStatus && resource.faults?.length === 0,
    objects: [{ kind, group, name: metadata.name, namespace: metadata.namespace }],
  };
  const about = { debt, culprit: culpritOf(resource) };
  if (resource.hasStatus)
    return withEvidence(
      CAUSES.OperatorReportsFault({ ...about, headline: 'its operator has made none' }),
      resource,
      snapshot,
    );
  const controller = partiesTo({ debt, subject: resource, snapshot }).find(({ isTied }) => isTied)?.component;
  const name = controller && nameWorkloadOf(controller, snapshot);
  const watched = own(controller?.metadata.annotations, ANNOTATION.watches)?.split(',');
  const headline = 'it has no status, so its controller has not acted on it';
  if (name && watched && !watched.includes(namespace))
    return CAUSES.OperatorHasNotActed({
      ...about,
      headline: `${headline}; ${name} watches only namespace ${listOf(watched)}`,
      advice: { title: `create it in namespace ${listOf(watched, 3, 'or')}, or have ${name} watch ${namespace} too` },
    });
  const finding = CAUSES.OperatorHasNotActed({
    ...about,
    headline,
    evidence: name
      ? `Its controller seems to be ${name}.`
      : `No workload was found whose image is that of a controller for ${group}.`,
    waitHelps: isYoungerThan(USUAL_REACTION, resource, snapshot) ? null : false,
    advice: {
      title: `check that ${name ?? `the controller for ${group}`} runs, and that it watches namespace ${namespace}`,
      notes: ['A controller may also pass over objects that lack its class or instance label.'],
      calls: [{ args: ['get', 'deployments', '--all-namespaces'] }],
    },
  });
  return withEvidence(finding, resource, snapshot);
}
