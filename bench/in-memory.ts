// A process of its own: `in-memory NODES CASE` answers one case on a generated cluster, and prints what that cost.
import * as world from './world.js';
import { project } from '../src/cluster/objects/project.js';
import { answerCase } from '../src/diagnose/answer.js';
import { caseOf } from '../src/explain/case.js';
import { snapshotOf } from '../test/support/builders.js';

/** By way of text, so that objects share no more memory than those from a server do. */
const received = (manifest, detail = 'whole') => project(JSON.parse(JSON.stringify(manifest)), detail);

function* generate(nodes) {
  for (const manifest of [...world.NAMESPACES, ...world.stuckCases()]) yield received(manifest);
  for (let index = 0; index < nodes; index++) yield received(world.worker(index));
  // A decoder makes replicas share all but their own metadata and node, so one pod an app is decoded.
  let first;
  for (const traits of world.residentTraits(nodes)) {
    if (first?.metadata.labels.app !== traits.app) first = received(world.resident(traits), 'slim');
    const metadata = {
      ...first.metadata,
      name: `${traits.app}-${traits.revision}-${traits.suffix}`,
      uid: traits.podUid,
    };
    yield { ...first, metadata, spec: { ...first.spec, nodeName: traits.node } };
  }
}

const [nodes, name] = process.argv.slice(2);
const snapshot = snapshotOf(generate(Number(nodes)));
const pod = snapshot.get('Pod', world.stuckPodName(name), world.NAMESPACE);

const before = process.cpuUsage();
const { verdict, fixes } = answerCase(caseOf(pod, snapshot), { spelling: { connectionArgs: [] } }).report;
const { user, system } = process.cpuUsage(before);

const answer = { name, verdict, fixes: fixes.map(({ title, proven }) => ({ title, proven })) };
console.log(JSON.stringify({ cpu: (user + system) / 1e6, answer }));
