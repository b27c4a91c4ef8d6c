// Holds forecasts against every order of the evicted pods and every choice of a node that fits.
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { forecast, maintenanceOf } from '../../src/drain/forecast.js';
import { node, snapshotOf } from '../support/builders.js';
import { between, shape } from '../support/chance.js';
import { running } from './support.js';

const clusters = shape({
  free: between(1, 4, fc.integer({ min: 1, max: 8 })),
  workloads: between(2, 4, shape({ cpu: fc.integer({ min: 1, max: 4 }), replicas: fc.integer({ min: 1, max: 2 }) })),
});

/** For each way that it can end, which workloads are short. */
function endings(free, pods, short = [], seen = new Set()) {
  const state = JSON.stringify([free.toSorted(), pods, short.toSorted()]);
  if (seen.has(state)) return [];
  seen.add(state);
  if (pods.length === 0) return [short];
  return pods.flatMap(({ id, cpu }, index) => {
    const rest = pods.toSpliced(index, 1);
    if (free.every((room) => room < cpu)) return endings(free, rest, [...short, id], seen);
    return free.flatMap((room, at) => (room < cpu ? [] : endings(free.with(at, room - cpu), rest, short, seen)));
  });
}

function compare({ free, workloads }) {
  const snapshot = snapshotOf([
    node('drained', { allocatable: { cpu: '64' } }),
    ...free.map((cpu, index) => node(`n${index}`, { allocatable: { cpu: String(cpu) } })),
    ...workloads.flatMap(({ cpu, replicas }, index) =>
      running(`w${index}`, String(cpu), Array(replicas).fill('drained')),
    ),
  ]);
  const ids = workloads.map((_, index) => `shop/Deployment/w${index}`);
  const all = endings(
    free,
    workloads.flatMap(({ cpu, replicas }, index) => Array(replicas).fill({ id: ids[index], cpu })),
  );
  const { shortfalls } = forecast(maintenanceOf({ nodes: ['drained'] }, snapshot));
  const fateOf = (id) =>
    all.every((short) => short.includes(id)) ? 'stuck' : all.some((short) => short.includes(id)) ? 'atRisk' : 'placed';
  const toldOf = (id) => (shortfalls.has(id) ? (shortfalls.get(id).certain ? 'stuck' : 'atRisk') : 'placed');
  return { truth: ids.map(fateOf), told: ids.map(toldOf) };
}

test('stuck is what every order strands, and at risk what only some do', () => {
  const compared = fc.sample(clusters, { seed: 2, numRuns: 12 }).map(compare);
  expect(new Set(compared.flatMap(({ truth }) => truth)).size).toBe(3);
  expect(compared.filter(({ truth, told }) => truth.join() !== told.join())).toEqual([]);
});
