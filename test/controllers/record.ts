// `npm run controllers [NAME...]`: runs real controllers, checks the answers, and saves what was read as fixtures.
import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { findBinaries } from '../cluster/support/binaries.js';
import { Cluster } from '../cluster/support/cluster.js';
import { argsOf, CONTROLLERS, faultsIn, fixtureOf } from './answers.js';
import { findProgram } from './programs.js';

async function record(controller, cluster, name, situation) {
  const fixture = fixtureOf(controller, name);
  mkdirSync(dirname(fixture), { recursive: true });
  await situation.stage(cluster, name);
  const faults = faultsIn(await cluster.report([...argsOf(name, situation), '--save', fixture]), situation.answer);
  await situation.afterwards?.(cluster, name);
  return faults;
}

const wanted = process.argv.slice(2);
const chosen = CONTROLLERS.filter(({ name }) => wanted.length === 0 || wanted.includes(name));
if (chosen.length < wanted.length) throw new Error(`The controllers are ${CONTROLLERS.map(({ name }) => name)}.`);

for (const controller of chosen) {
  const built = findProgram(controller);
  const cluster = new Cluster(findBinaries());
  try {
    await cluster.start();
    await controller.start(cluster, built);
    for (const [name, situation] of Object.entries(controller.situations)) {
      const faults = await record(controller, cluster, name, situation).catch((error) => [error.message]);
      console.log([`${faults.length > 0 ? 'FAIL' : 'ok  '} ${controller.name} ${name}`, ...faults].join('\n     '));
      if (faults.length > 0) process.exitCode = 1;
      cluster.workspace.assertRunning();
    }
  } catch (error) {
    console.error(cluster.workspace.log(controller.name).slice(-4000));
    throw error;
  } finally {
    await cluster.stop();
  }
}
