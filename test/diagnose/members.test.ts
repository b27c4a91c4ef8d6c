import { expect, test } from '@jest/globals';
import { node, object } from '../support/builders.js';
import { ask } from './ask.js';
import { stuck, workload } from './fixtures.js';

const ZONE = 'topology.kubernetes.io/zone';
const set = workload('StatefulSet', 'db', { replicas: 24 });

function member(ordinal) {
  const [name, claimName, volumeName] = [`db-${ordinal}`, `data-db-${ordinal}`, `pv-${ordinal}`];
  const terms = [{ matchExpressions: [{ key: ZONE, operator: 'In', values: [`z${ordinal % 3}`] }] }];
  const status = { phase: 'Bound' };
  const spec = {
    claimRef: { namespace: 'shop', name: claimName },
    csi: { driver: 'disk', volumeHandle: volumeName },
    nodeAffinity: { required: { nodeSelectorTerms: terms } },
  };
  return [
    object('PersistentVolumeClaim', claimName, {
      annotations: { 'pv.kubernetes.io/bind-completed': 'yes' },
      spec: { volumeName },
      status,
    }),
    object('PersistentVolume', volumeName, { spec, status }),
    stuck(name, {
      owner: set,
      labels: { app: 'db', 'statefulset.kubernetes.io/pod-name': name },
      requests: { cpu: '64' },
      volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }],
    }),
  ];
}

// Zone z2 has no node, so its members' causes name their own volumes.
const objects = [
  set,
  ...['z0', 'z1'].map((zone) => node(`in-${zone}`, { labels: { [ZONE]: zone } })),
  ...Array.from({ length: 24 }, (_, ordinal) => member(ordinal)).flat(),
];

test('members whose volumes lie in one place share an answer, which is the one that each gets alone', async () => {
  const { pods } = await ask(objects, []);
  const zoneOf = (name) => Number(name.split('-').at(-1)) % 3;
  const shared = pods.filter(({ sameAs }) => sameAs);
  expect(shared.length).toBeGreaterThan(10);
  for (const { name, sameAs } of shared) expect(zoneOf(sameAs)).toBe(zoneOf(name));
  for (const { name, verdict, summary, causes } of pods)
    expect((await ask(objects, [name])).pods[0]).toMatchObject({ verdict, summary, causes });
});
