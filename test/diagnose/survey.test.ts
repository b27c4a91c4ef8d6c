import { describe, expect, test } from '@jest/globals';
import { node, pod, refused, REQUIRED } from '../support/builders.js';
import { claim, mounting } from '../support/volumes.js';
import { workload } from '../support/workloads.js';
import { ask } from './ask.js';
import { stuck, stuckDeployment, tainted } from './fixtures.js';

const isEveryPod = ({ kind, namespace }) => kind === 'Pod' && !namespace;

describe('what is read', () => {
  test('for a running pod: only the pod', async () => {
    const { asked } = await ask([node('a'), pod('web', { nodeName: 'a' })], ['web']);
    expect(asked).toEqual([{ kind: 'Pod', namespace: 'shop', name: 'web' }]);
  });

  test('for a bound pod: its node, and no list of pods', async () => {
    const { asked } = await ask([node('a'), pod('web', { nodeName: 'a', status: { phase: 'Pending' } })], ['web']);
    expect(asked).toContainEqual({ kind: 'Node', name: 'a' });
    expect(asked.filter(isEveryPod)).toEqual([]);
  });

  test('for a bound pod with a claim: the node of the pod that shares it', async () => {
    const pods = [
      pod('old', { nodeName: 'b', ...mounting('data') }),
      stuck('web', { nodeName: 'a', ...mounting('data'), status: { phase: 'Pending' } }),
    ];
    expect((await ask([claim('data'), ...pods], ['web'])).asked).toContainEqual({ kind: 'Node', name: 'b' });
  });

  test('for a plain unbound pod: no storage or devices, and only its own namespace', async () => {
    const { kinds, asked } = await ask([tainted('a'), stuck('web')], ['web']);
    expect(asked.filter(isEveryPod)).toHaveLength(1);
    for (const kind of ['PersistentVolume', 'CSINode', 'ResourceSlice']) expect(kinds).not.toContain(kind);
    expect(asked.filter(({ kind }) => kind === 'Namespace')).toEqual([{ kind: 'Namespace', name: 'shop' }]);
  });

  test("for a pod with a claim: storage, and the claim's events", async () => {
    const { kinds, asked } = await ask([node('a'), claim('data'), stuck('web', mounting('data'))], ['web']);
    expect(kinds).toEqual(expect.arrayContaining(['PersistentVolume', 'StorageClass', 'CSINode']));
    expect(asked).toContainEqual({ kind: 'Event', namespace: 'shop', fieldSelector: 'involvedObject.name=data' });
  });

  test('namespaces, when another pod selects by them', async () => {
    const term = { topologyKey: 'zone', labelSelector: {}, namespaceSelector: { matchLabels: { team: 'a' } } };
    const loner = pod('other/loner', { nodeName: 'a', affinity: { podAntiAffinity: { [REQUIRED]: [term] } } });
    expect((await ask([node('a'), loner, stuck('web')], ['web'])).kinds).toContain('Namespace');
  });

  test('does not grow with the number of pods', async () => {
    const cluster = (size) => Array.from({ length: size }, (_, i) => stuckDeployment(`team-${i}/web`, size)).flat();
    const reads = async (size) => (await ask([tainted('a'), ...cluster(size)], [], { namespace: undefined })).asked;
    expect(await reads(12)).toEqual(await reads(6));
  });
});

describe('a pod that changes while the cluster is read', () => {
  const askWhile = (change) => {
    const objects = [stuck('web'), tainted('a')];
    const outcomeOf = (need) => {
      if (isEveryPod(need)) change(objects);
      return 'read';
    };
    return ask(objects, ['web'], { outcomeOf });
  };

  test('is answered as bound if it was scheduled', async () => {
    const bound = pod('web', { nodeName: 'a', status: { phase: 'Pending' } });
    const { pods } = await askWhile((objects) => (objects[0] = bound));
    expect(pods).toMatchObject([{ verdict: 'starting', node: 'a' }]);
  });

  test('is not found if it was deleted', async () => {
    await expect(askWhile((objects) => objects.splice(0))).rejects.toThrow('Pod web was not found');
  });
});

describe('partial access', () => {
  const asTenant = ({ namespace }) => (namespace === 'shop' ? 'read' : 'forbidden');

  test('names what was denied, asks for it, and proves nothing', async () => {
    const status = refused('0/1 nodes are available: 1 node(s) had untolerated taint {pool: gpu}.');
    const report = await ask([tainted('a'), stuck('web', { status })], ['web'], { outcomeOf: asTenant });
    expect(report.unread.map(({ resource, reason }) => `${resource} ${reason}`)).toEqual([
      'namespaces forbidden',
      'nodes forbidden',
      'pods forbidden',
    ]);
    expect(report.accessRequest).toContain('nodes and pods cluster-wide');
    expect(report.asked).toContainEqual(
      expect.objectContaining({ kind: 'Pod', namespace: 'shop', fieldSelector: expect.any(String) }),
    );
    expect(report.pods[0].fixes.filter((fix) => fix.proven)).toEqual([]);
  });

  test.each(['forbidden', 'failed', 'notInDump'])(
    'a list of pods that is %s is not "nothing Pending"',
    async (outcome) => {
      await expect(ask([stuck('web')], [], { outcomeOf: () => outcome })).rejects.toThrow(/pods in namespace shop/);
    },
  );

  test('a pod that may not be read is not "not found"', async () => {
    await expect(ask([stuck('web')], ['web'], { outcomeOf: () => 'forbidden' })).rejects.toThrow(/forbidden/);
  });
});

describe('triage', () => {
  test('replays alike pods once, and groups by cause, largest first', async () => {
    const cluster = [
      node('a', { unschedulable: true }),
      ...stuckDeployment('api', 30),
      ...stuckDeployment('web', 40),
      stuck('aaa', mounting('absent')),
    ];
    const { pods, groups } = await ask(cluster, []);
    expect(pods.filter((one) => one.nodes).map((one) => one.name)).toEqual(['aaa', 'api-5d8f-0', 'web-5d8f-0']);
    expect(pods.find((one) => one.name === 'web-5d8f-9').sameAs).toBe('shop/web-5d8f-0');
    expect(groups.map((group) => group.workloads.map((one) => `${one.name} ${one.pods}`))).toEqual([
      ['web 40', 'api 30'],
      ['aaa 1'],
    ]);
  });

  test('in a long report, fixes are replayed for only a few unlike pods of one workload', async () => {
    const set = workload('StatefulSet', 'db', {}, { replicas: 25, podManagementPolicy: 'Parallel' });
    const members = Array.from({ length: 25 }, (_, i) =>
      stuck(`db-${i}`, { owner: set, labels: { app: 'db', index: `${i}` } }),
    );
    const { pods, groups } = await ask([node('a', { unschedulable: true }), set, ...members], []);
    expect(pods.filter(({ fixes }) => fixes.some(({ proven }) => proven))).toHaveLength(3);
    expect(pods.at(-1).notes).toEqual([expect.stringContaining('by name')]);
    expect(groups).toHaveLength(1);
  });

  test('the name of the token volume makes no pod different', async () => {
    const pods = ['x', 'y'].map((id) => stuck(`web-${id}`, { volumes: [{ name: `kube-api-access-${id}` }] }));
    expect((await ask([tainted('a'), ...pods], [])).pods[1].sameAs).toBe('shop/web-x');
  });

  test.each([
    ['requests', (i) => ({ requests: { cpu: `${i}` } })],
    ['labels', (i) => ({ labels: { rank: `${i}` } })],
    ['claims of their own', () => ({ volumes: [{ name: 'scratch', ephemeral: {} }] })],
  ])('pods with different %s are replayed each', async (_, fieldsOf) => {
    const { pods } = await ask([tainted('a'), stuck('web-1', fieldsOf(1)), stuck('web-2', fieldsOf(2))], []);
    expect(pods.map((one) => one.sameAs)).toEqual([undefined, undefined]);
  });

  test.each([2, 30])('among %i bare pods, no fix names the wrong one', async (length) => {
    const bare = Array.from({ length }, (_, i) => stuck(`solo-${i + 10}`));
    const [first, second] = (await ask([tainted('a'), ...bare], [])).pods;
    expect(JSON.stringify(first.fixes)).toContain('solo-10');
    expect(JSON.stringify(second.fixes)).not.toContain('solo-10');
    expect(JSON.stringify(second.fixes).includes('solo-11')).toBe(length === 2);
  });
});

describe('a named workload', () => {
  test('gives its Pending pods', async () => {
    const { pods } = await ask([tainted('a'), ...stuckDeployment('web', 2), stuck('other')], ['deploy/web']);
    expect(pods.map(({ name, owner }) => `${owner.kind} ${name}`)).toEqual([
      'Deployment web-5d8f-0',
      'Deployment web-5d8f-1',
    ]);
  });

  test('without pods is answered by the pod that it would make', async () => {
    const { pods } = await ask([tainted('a'), workload('CronJob', 'nightly')], ['cj/nightly']);
    expect(pods).toMatchObject([{ kind: 'CronJob', name: 'nightly', verdict: 'blocked' }]);
  });

  test('that wants no pod keeps its verdict under --node', async () => {
    const cluster = [tainted('a'), workload('Deployment', 'idle', {}, { replicas: 0 })];
    const { pods } = await ask(cluster, ['deploy/idle'], { node: 'a' });
    expect(pods).toMatchObject([{ verdict: 'running', focus: { blockers: [{ rule: 'TaintToleration' }] } }]);
  });
});
