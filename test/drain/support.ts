import { forecast, maintenanceOf } from '../../src/drain/forecast.js';
import { reportDrain } from '../../src/drain/index.js';
import { node, object, REQUIRED, snapshotOf } from '../support/builders.js';
import { deployed, workload } from '../support/workloads.js';

export const POOL = 'eks.amazonaws.com/nodegroup';

export const nodes = (...names) => names.map((name) => node(name, { labels: { [POOL]: 'general' } }));

/** A workload with a pod on each of `on`. */
export const running = (name, cpu, on, spec = {}, kind = 'Deployment') =>
  deployed(workload(kind, name, { requests: { cpu }, ...spec }, { replicas: on.length }), on);

export const budget = (app, spec, name = app) =>
  object('PodDisruptionBudget', name, { spec: { selector: { matchLabels: { app } }, ...spec } });

export const apart = (app, topologyKey = 'kubernetes.io/hostname') => ({
  affinity: { podAntiAffinity: { [REQUIRED]: [{ topologyKey, labelSelector: { matchLabels: { app } } }] } },
});

export function drainOf(names, objects, facts?) {
  const maintenance = maintenanceOf({ nodes: names }, snapshotOf(objects.flat(), facts));
  return reportDrain(maintenance, forecast(maintenance), { connectionArgs: [] });
}
