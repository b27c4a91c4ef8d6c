import { render } from '../../src/render/index.js';
import { minutesAgo } from '../support/builders.js';

const wrongLabel = { rule: 'NodeAffinity', message: 'has no label role; the pod wants role=db' };
const wrongZone = { rule: 'VolumeBinding', message: 'is in zone-c; pv-pg is in zone-a' };

export const nodesFailing = (...groups) => ({
  nodes: groups.flatMap(([names, ...blockers]) => names.map((name) => ({ name, blockers, unchecked: [] }))),
  nodeGroups: groups.map(([nodes, ...blockers]) => ({ nodes, blockers, unchecked: [], intended: true })),
});

export const fix = (fields = {}) => ({
  title: 'label worker-a',
  proven: true,
  commands: ['kubectl label node worker-a role=db'],
  opens: ['worker-a'],
  notes: ['Other pods that select role=db may then land there too.'],
  undo: 'kubectl label node worker-a role-',
  ...fields,
});

export const entry = (fields = {}) => ({
  namespace: 'data',
  name: 'pg-0',
  owner: { kind: 'StatefulSet', name: 'pg' },
  pendingSince: minutesAgo(14),
  verdict: 'blocked',
  summary: 'its volume is in a zone where its nodeSelector allows no node',
  waitHelps: false,
  causes: [
    {
      code: 'VolumeNodeAffinityConflict',
      message: 'Claim data-pg-0 is bound to pv-pg, which needs zone=zone-a.',
      rules: ['VolumeBinding', 'NodeAffinity'],
      evidence: ['nodeSelector role=db allows only worker-c, which is in zone-c.'],
    },
  ],
  ...nodesFailing([['worker-a'], wrongLabel], [['worker-c'], wrongZone]),
  fixes: [fix()],
  scheduler: { agreement: 'agrees', message: "The scheduler's last attempt (2m ago) agrees with this replay." },
  ...fields,
});

export const report = (pods = [entry()], fields = {}) => ({
  apiVersion: 'why-pending/v1',
  kind: 'Report',
  time: minutesAgo(0),
  context: 'prod',
  pods,
  unread: [],
  ...fields,
});

export const shown = (given, options = {}) => render(given, { format: 'text', width: 80, colour: false, ...options });

/** As a reader takes it in, whatever the line breaks. */
export const folded = (text) => text.split(/\s+/).join(' ');
