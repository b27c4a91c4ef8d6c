// Ties and evidence, against a small API server. The scenes are model-written.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from '@jest/globals';
import { diagnose, forecastDrain } from '../../src/library/index.js';
import { sendStatus } from '../cluster-source/support/servers.js';
import { node } from '../support/builders.js';
import {
  awaitingVolume,
  component,
  creating,
  machine,
  mounting,
  object,
  starting,
  unscheduled,
  VOLUME,
  warning,
} from '../support/scenes.js';
import { smallApi } from '../support/small-api.js';

const folder = mkdtempSync(join(tmpdir(), 'evidence-'));
afterAll(() => rmSync(folder, { recursive: true }));

async function ask(objects, logs = {}, options = {}) {
  const api = await smallApi(objects, logs);
  try {
    const connection = { server: api.url, kubeconfig: '/dev/null', namespace: 'shop' };
    const report = await diagnose({ names: ['web'], connection, ...options });
    return {
      ...report,
      ...report.pods[0],
      logReads: api.requests.filter(({ path }) => path.endsWith('/log')),
      requests: api.requests,
    };
  } finally {
    await api.stop();
  }
}

const DRIVER = 'blocks.csi.acme.example';
const TIMEOUT = 'rpc error: code = DeadlineExceeded desc = context deadline exceeded';
const SIDECAR = 'registry.k8s.io/sig-storage/csi-provisioner:v5';
const error = (text) => `E0302 09:50:02.118245       1 main.go:10] ${text}\n`;
const ROUTINE = 'I0302 09:40:11.200114       1 main.go:22] all is well\n';
const crashing = { down: { main: 'crashing' } };
const onHost = (path, image = 'anything:1', more = {}) =>
  component('DaemonSet', 'sys/part', { main: image }, { hostPaths: [path], ...crashing, ...more });
const controller = (images, more = {}) => component('Deployment', 'sys/part', images, more);
const requesting = (requests) =>
  unscheduled({ containers: [{ name: 'app', image: 'app:1', resources: { requests } }] });
const untried = (spec) => ({ ...unscheduled(spec), status: { phase: 'Pending' } });
const noNetwork = starting('FailedCreatePodSandBox', 'failed to setup network for sandbox "a": plugin failed (add)');
const agent = onHost('/etc/cni/net.d');
const CNI_DOWN = { status: 'False', message: 'NetworkPluginNotReady' };
const taint = (key) => ({ taints: [{ key, effect: 'NoSchedule' }] });
const falseCondition = (message) => ({ status: { conditions: [{ type: 'Ready', status: 'False', message }] } });

describe('a component that is down is tied, whatever it is called, and its log leads', () => {
  test.each([
    [
      'provisioner',
      "its event's source",
      [
        awaitingVolume(DRIVER, TIMEOUT, { from: `${DRIVER}_part-6d4bd9b669-x2k7q_0b7c` }),
        controller({ main: 'x:1' }, crashing),
      ],
    ],
    [
      'provisioner',
      'its Lease',
      [
        awaitingVolume(DRIVER),
        controller({ main: 'x:1' }, crashing),
        object('coordination.k8s.io/v1', 'Lease', 'sys/blocks-csi-acme-example', {
          spec: { holderIdentity: 'part-6d4bd9b669-x2k7q_1' },
        }),
      ],
    ],
    [
      'provisioner',
      'its flag',
      [awaitingVolume(DRIVER), controller({ main: 'x:1' }, { ...crashing, args: [`--driver-name=${DRIVER}`] })],
    ],
    [
      'provisioner',
      'its images',
      [awaitingVolume(DRIVER), controller({ main: 'acme/plugin:1', side: SIDECAR }, crashing)],
    ],
    [
      'attacher',
      'its images',
      [
        mounting(DRIVER, 'FailedAttachVolume', `Attach failed for volume VOLUME : ${TIMEOUT}`),
        controller({ main: 'acme/plugin:1', side: 'csi-attacher:4' }, crashing),
      ],
    ],
    [
      'node plugin',
      'its socket',
      [
        mounting(DRIVER, 'FailedMount', `SetUp failed for volume VOLUME : ${TIMEOUT}`),
        onHost(`/var/lib/kubelet/plugins/${DRIVER}`),
      ],
    ],
    ['network agent', 'the CNI folder', [noNetwork, agent]],
    [
      'network agent',
      'the parents of the CNI folders',
      [noNetwork, onHost('', 'x:1', { hostPaths: ['/opt', '/etc'] })],
    ],
    [
      'attacher',
      'an attachment that is being deleted',
      [
        mounting(
          DRIVER,
          'FailedMount',
          'MountVolume.WaitForAttach failed for volume VOLUME : volume attachment is being deleted',
        ),
        controller({ main: 'x:1' }, { ...crashing, args: [`--drivername=${DRIVER}`] }),
      ],
    ],
    ['network agent', 'a start that stalls', [creating(), machine(), agent]],
    [
      'network agent',
      "the node's condition",
      [unscheduled(), machine('n1', { ready: CNI_DOWN, ...taint('node.kubernetes.io/not-ready') }), agent],
    ],
    [
      'node agent',
      'its taint',
      [unscheduled(), machine('n1', taint('node.acme.io/agent-not-ready')), onHost('/opt/cni/bin', 'acme/agent:1')],
    ],
    [
      'cloud controller',
      'its image',
      [
        unscheduled(),
        machine('n1', taint('node.cloudprovider.kubernetes.io/uninitialized')),
        controller({ main: 'acme/cloud-controller-manager:1' }, crashing),
      ],
    ],
    [
      'device plugin',
      "the kubelet's folder",
      [requesting({ 'acme.example/card': '1' }), machine(), onHost('/var/lib/kubelet/device-plugins', 'acme/x:1')],
    ],
    [
      'scheduler',
      'its flag',
      [
        untried({ schedulerName: 'packer' }),
        machine(),
        controller({ main: 'kube-scheduler:1' }, { ...crashing, args: ['--scheduler-name=packer'] }),
      ],
    ],
    [
      'autoscaler',
      'its label and image',
      [
        requesting({ cpu: '9' }),
        machine(),
        controller({ main: 'cluster-autoscaler:1' }, { ...crashing, labels: { app: 'cluster-autoscaler' } }),
      ],
    ],
  ])('the %s, by %s', async (role, _, objects) => {
    const answer = await ask(objects.flat(), { 'part-0/main': ROUTINE + error('the flux is low') });
    expect(answer.summary).toContain(
      `the ${role}, pod sys/part-0, keeps crashing (9 restarts) and logs: "the flux is low"`,
    );
    expect(answer.waitHelps).toBe(false);
    expect(answer.causes.find(({ sources }) => sources)).toMatchObject({ basis: 'reported' });
    expect(answer.causes.flatMap(({ sources = [] }) => sources)[0]).toEqual({
      kind: 'Pod',
      namespace: 'sys',
      name: 'part-0',
      via: 'log',
      says: 'the flux is low',
    });
    expect(answer.logReads[0].query).toMatchObject({ container: 'main', previous: 'true' });
  });
});

test('triage tells as one the different troubles that one component makes', async () => {
  const stalled = { ...creating(), metadata: { ...creating().metadata, name: 'other' } };
  const { groups, pods } = await ask([...noNetwork, stalled, ...agent], {}, { names: [] });
  expect(pods.map(({ causes }) => causes[0].code).sort()).toEqual(['PodNetworkFailed', 'StartStalled']);
  expect(groups).toHaveLength(1);
});

describe('a log', () => {
  const candidate = [...awaitingVolume('acme.example/disks'), ...controller({ main: 'acme/thing:1' })];

  test('ties a candidate if it names the stuck object, and only then', async () => {
    const named = await ask(candidate, {
      'part-0': error('claim shop/data: no such tier') + error('claim shop/data-2: other'),
    });
    expect(named.summary).toMatch(/pod sys\/part-0 logs: "claim shop\/data: no such tier"$/);
    expect(JSON.stringify(await ask(candidate, { 'part-0': error('disk sdq is gone') }))).not.toContain('sdq');
  });

  test("is not quoted for another claim's error, or for a neighbour that crashes", async () => {
    const tied = [...awaitingVolume(DRIVER), ...controller({ main: 'acme/plugin:1', side: SIDECAR })];
    const other = await ask(tied, { 'part-0': error('volume pvc-0badcafe-1 is sdq') });
    const neighbour = await ask([...noNetwork, ...onHost('/var/log')], { 'part-0': error('sdq') });
    expect(JSON.stringify([other.pods, neighbour.pods])).not.toContain('sdq');
    expect([neighbour.summary, neighbour.waitHelps]).toEqual([expect.not.stringContaining('part-0'), null]);
  });

  test('that has an old error leaves a volume in progress, and a fresh one that a row knows does not', async () => {
    const fresh = awaitingVolume(DRIVER)
      .filter(({ kind }) => kind !== 'Event')
      .map((one) => ({ ...one, metadata: { ...one.metadata, creationTimestamp: new Date().toISOString() } }));
    const objects = [...fresh, ...controller({ main: 'acme/plugin:1', side: SIDECAR })];
    const loggedAgo = (minutes) =>
      ask(objects, {
        'part-0': `${new Date(Date.now() - minutes * 60_000).toISOString()} ${error('forbidden: it cannot list resource "csinodes"')}`,
      });
    expect([(await loggedAgo(600)).waitHelps, (await loggedAgo(1)).waitHelps]).toEqual([true, false]);
  });

  test('of an init container leads to the Service that it names', async () => {
    const db = component('StatefulSet', 'shop/pg', { main: 'pg:1' }, { ...crashing, labels: { app: 'pg' } });
    const service = object('v1', 'Service', 'shop/pg-main', { spec: { selector: { app: 'pg' } } });
    const logs = { web: 'waiting for pg-main:5432\n', 'pg-0': 'FATAL: the data folder has the wrong owner\n' };
    const { summary } = await ask([creating({}, 'unready'), machine(), service, ...db], logs);
    expect(summary).toMatch(/needs Service pg-main.*keeps crashing.*wrong owner/);
  });

  test('is not read for a taint, a lack of cpu, or with noLogs', async () => {
    const answers = [
      await ask([unscheduled(), machine('n1', taint('team')), ...agent]),
      await ask([requesting({ cpu: '9' }), machine(), ...agent]),
      await ask([...noNetwork, ...agent], {}, { noLogs: true }),
    ];
    expect(answers.flatMap(({ logReads }) => logReads)).toEqual([]);
    expect(answers[2].summary).toContain('keeps crashing');
  });

  test('is read of ten pods at most', async () => {
    const agents = Array.from({ length: 14 }, (_, n) =>
      component('DaemonSet', `sys/a${n}`, { main: 'x:1' }, { hostPaths: ['/opt/cni/bin'] }),
    );
    expect((await ask([...noNetwork, ...agents.flat()])).logReads).toHaveLength(10);
  });

  test('is masked, saved only as far as it is quoted, and gives the same answer from the file', async () => {
    const save = join(folder, 'saved.json');
    const log = error('an earlier trouble') + error('no lease (token=tk-4f9a61c07be3d2a85c14)') + ROUTINE;
    const live = await ask([...noNetwork, ...agent], { 'part-0': log }, { save });
    expect(live.summary).toContain('no lease (token=***)');
    expect(readFileSync(save, 'utf8')).not.toMatch(/tk-4f9a|earlier trouble|all is well/);
    const [again] = (await diagnose({ from: [save] })).pods;
    expect([again.summary, again.causes]).toEqual([live.summary, live.causes]);
    expect((await diagnose({ from: [save], noLogs: true })).pods[0].summary).not.toContain('no lease');
    const copy = join(folder, 'copy.json');
    const input = JSON.stringify([node('spare'), { kind: 'PodList', items: [] }]);
    await forecastDrain({ from: [save, '-'], input, nodes: ['spare'], noLogs: true, save: copy });
    expect(readFileSync(copy, 'utf8')).not.toContain('"logs"');
  });

  function flood(response) {
    const more = () => {
      while (!response.destroyed && response.write(ROUTINE.repeat(1000)));
    };
    response.on('drain', more);
    more();
  }

  test.each([
    ['hangs', () => undefined, 'failed'],
    ['never ends', (response) => response.write(ROUTINE), 'failed'],
    ['floods', flood, undefined],
    ['is denied', (response) => sendStatus(response, 403), 'forbidden'],
    ['is refused by the kubelet', (response) => sendStatus(response, 401), 'failed'],
    ['cannot be reached', (response) => sendStatus(response, 500), 'failed'],
  ])(
    'that %s is asked for once, and changes no verdict',
    async (_, answerRequest, reason) => {
      const answer = await ask([...noNetwork, ...agent], { 'part-0': answerRequest });
      expect(answer).toMatchObject({ verdict: 'starting', waitHelps: false, causes: [{ code: 'PodNetworkFailed' }] });
      expect(answer.logReads.map(({ query }) => [query.tailLines, query.limitBytes])).toEqual([['400', '524288']]);
      const command = expect.stringMatching(/-n sys logs part-0 -c main --previous/);
      expect(answer.unread).toMatchObject(reason ? [{ resource: 'pods/log', namespace: 'sys', reason, command }] : []);
    },
    30_000,
  );
});

describe('a custom resource', () => {
  const noSecret = starting('FailedMount', 'SetUp failed for volume "tls" : secret "tls" not found');
  const certificate = (fields) =>
    object('cert-manager.io/v1', 'Certificate', 'shop/site', {
      spec: { secretName: 'tls', issuerRef: { name: 'ca' } },
      ...fields,
    });
  const issuer = (name) =>
    object('cert-manager.io/v1', 'Issuer', `shop/${name}`, falseCondition('the key cannot be read'));

  test.each([
    [
      [certificate(falseCondition('issuing')), issuer('ca')],
      'Issuer shop/ca reports: "Ready=False: the key cannot be read"',
    ],
    [[certificate(falseCondition('issuing')), issuer('other')], 'Issuer ca does not exist'],
    [[certificate({})], 'Certificate shop/site has no status'],
  ])('is followed to the deepest fault (%#)', async (objects, said) => {
    expect((await ask([...noSecret, ...objects])).summary).toContain(said);
  });

  test('that owns the pod is quoted for an error, and not for saying that the pod is not ready', async () => {
    const [pod, ...rest] = noSecret;
    const ownerReferences = [{ apiVersion: 'acme.example/v1', kind: 'Store', name: 's', controller: true }];
    const owned = { ...pod, metadata: { ...pod.metadata, ownerReferences } };
    const summaryWith = async (message) =>
      (await ask([owned, ...rest, object('acme.example/v1', 'Store', 'shop/s', falseCondition(message))])).summary;
    expect(await summaryWith('cannot reach the vault')).toContain('Store shop/s reports');
    expect(await summaryWith('0 of 1 pods are up')).toBe('Secret tls does not exist');
  });

  test("of the driver's vendor is quoted for this volume, and for no other", async () => {
    const volume = (name, message) => object('acme.example/v1', 'Volume', `sys/${name}`, falseCondition(message));
    const unrelated = object('other.example/v1', 'Thing', 'sys/thing', falseCondition('unrelated'));
    const answer = await ask([
      ...awaitingVolume(DRIVER, TIMEOUT),
      volume(VOLUME, 'no disk failed less'),
      volume('pvc-0badcafe', 'unrelated'),
      unrelated,
    ]);
    expect(answer.summary).toContain('no disk failed less');
    expect(JSON.stringify([answer.pods, answer.requests])).not.toMatch(/unrelated|things/);
  });

  test("of a pod's group is quoted with its events", async () => {
    const group = object('scheduling.volcano.sh/v1beta1', 'PodGroup', 'shop/g', { status: { phase: 'Pending' } });
    const pod = unscheduled(
      { schedulerName: 'volcano' },
      { annotations: { 'scheduling.k8s.io/group-name': 'g' } },
      'not ready',
    );
    const event = warning(group, 'Unschedulable', 'queue resource quota insufficient', { type: 'Normal' });
    expect((await ask([machine(), pod, group, event])).summary).toContain(
      'PodGroup shop/g reports: "queue resource quota',
    );
  });

  test('that has no pod is stuck if it has no status, or if its operator logs an error about it', async () => {
    const named = (fields, log = '') =>
      ask(
        [machine(), object('acme.example/v1', 'Store', 'shop/s1', fields), ...controller({ main: 'acme/operator:1' })],
        { 'part-0': log },
        { names: ['store/s1'] },
      );
    const creatingStore = { status: { phase: 'Creating' } };
    expect(await named({})).toMatchObject({ verdict: 'blocked', causes: [{ code: 'OperatorHasNotActed' }] });
    expect((await named(creatingStore, error('shop/s1: no licence'))).summary).toContain('no licence');
    await expect(named(creatingStore, error('unrelated'))).rejects.toThrow('owns no pod');
  });

  test("keeps its own fixes beside those for its operator's Pending pod", async () => {
    const pending = (each) => ({
      ...each,
      spec: { ...each.spec, nodeName: undefined, tolerations: [] },
      status: { phase: 'Pending' },
    });
    const operator = controller({ main: 'acme/operator:1' }).map((each) =>
      each.kind === 'Pod' ? pending(each) : each,
    );
    const cordoned = { ...machine(), spec: { unschedulable: true } };
    const { fixes } = await ask(
      [cordoned, object('acme.example/v1', 'Store', 'shop/s1'), ...operator],
      {},
      { names: ['store/s1'] },
    );
    const isBorrowed = fixes.map(({ notes = [] }) => notes.some((note) => note.startsWith('This is for')));
    expect(isBorrowed).toEqual(expect.arrayContaining([true, false]));
  });
});

describe('an event', () => {
  const mount = (message, minutes) =>
    ask(starting('FailedMount', `MountVolume.SetUp failed for volume "v" : ${message}`, {}, { minutes }));

  test('may pass until it has been repeated for many minutes', async () => {
    expect([(await mount('the flux is low', 3)).waitHelps, (await mount('the flux is low', 30)).waitHelps]).toEqual([
      null,
      false,
    ]);
  });

  test('leads with its deciding clause, and has the remedy of its row', async () => {
    const padding = 'while doing one more step of the work: '.repeat(20);
    const { summary, waitHelps, fixes } = await mount(`${padding}access denied by server; ${padding}giving up`, 1);
    expect(summary).toMatch(/^.{0,250}access denied by server.{0,150}$/);
    expect([waitHelps, fixes[0].title]).toEqual([false, expect.stringContaining('let n1 in on the file server')]);
  });

  test('keeps the long clause before a short reason', async () => {
    const { summary } = await mount(
      `map failed: stat /etc/flux/${'level/'.repeat(30)}gauge: no such file or directory`,
      1,
    );
    expect(summary).toMatch(/stat \/etc\/flux.*gauge: no such file/);
  });

  test.each([
    [
      'failed to set up pod network: no link up0, failed to clean up sandbox container "a": no link',
      /no link up0"/,
      /network plugin's pod/,
    ],
    [
      'failed to set up pod network: No networks found in /etc/cni/extra/net.d',
      /No networks found/,
      /network plugin's pod/,
    ],
    ['OCI runtime create failed: read init-p: connection reset by peer', /init-p/, /raise the pod's memory limits/],
  ])('about a sandbox: %s', async (message, quoted, remedy) => {
    const { summary, fixes } = await ask(starting('FailedCreatePodSandBox', message));
    expect([summary, fixes[0].title]).toEqual([expect.stringMatching(quoted), expect.stringMatching(remedy)]);
  });

  test('of whoever should write a missing Secret leads, unless it is about another', async () => {
    const missing = starting('FailedMount', 'MountVolume.SetUp failed for volume "v" : secret "db-login" not found');
    const told = (name) =>
      ask([...missing, warning(creating(), 'SyncFailed', `secret ${name}: the flux is low`, { from: 'syncer' })]);
    const { summary, fixes } = await told('db-login');
    expect([summary, fixes[0].title]).toEqual([expect.stringContaining('the flux is low'), 'mend what syncer reports']);
    expect((await told('db-other')).fixes[0].title).toContain('create Secret db-login');
  });

  test.each([
    ['Pod "db-0" is invalid: ', 'spec.containers[0].image: Required value', false, 'correct the field'],
    ['', 'Timeout: request did not complete within allowed duration', null, 'admission webhook'],
  ])('that refuses a pod leads: %s%s', async (wrapping, reason, waits, remedy) => {
    const [set] = component('StatefulSet', 'shop/db', { main: 'x:1' });
    const refusal = warning(
      set,
      'FailedCreate',
      `create Pod db-0 in StatefulSet db failed error: ${wrapping}${reason}`,
    );
    const { summary, waitHelps, fixes } = await ask([machine(), set, refusal], {}, { names: ['sts/db'] });
    expect(summary).toContain(reason);
    expect([waitHelps, fixes[0].title]).toEqual([waits, expect.stringContaining(remedy)]);
  });

  test.each([
    ['mkdir /data: read-only file system', 'writable'],
    [`applyFSGroup failed: lstat /snap/var/lib/kubelet/pods/${VOLUME}/mount: no such file`, "kubelet's real folder"],
  ])('is quoted with its path: %s', async (message, remedy) => {
    const { summary, fixes } = await mount(message, 1);
    expect([summary, fixes[0].title]).toEqual([expect.stringContaining(message), expect.stringContaining(remedy)]);
  });
});

test("an autoscaler's fresh error is looked at before a request is cut", async () => {
  const pool = object('karpenter.sh/v1', 'NodePool', 'default', { spec: { template: { spec: {} } } });
  const objects = [requesting({ cpu: '8' }), machine(), pool, ...controller({ main: 'karpenter/controller:1' })];
  const firstFix = async (log) => (await ask(objects, { 'part-0': log })).fixes[0].title;
  expect(await firstFix(error('the flux is low'))).toContain('that error of Deployment sys/part');
  expect(await firstFix(ROUTINE)).not.toContain('that error');
});

test('a list that the ties need and may not read is unread', async () => {
  const denied = { '/apis/apps/v1/statefulsets': (response) => sendStatus(response, 403) };
  const { unread } = await ask(awaitingVolume(DRIVER), denied);
  expect(unread).toEqual([expect.objectContaining({ resource: 'statefulsets', reason: 'forbidden' })]);
});

describe('a detach that fails', () => {
  const attachment = (nodeName, message, volume = VOLUME) =>
    object('storage.k8s.io/v1', 'VolumeAttachment', 'csi-1', {
      spec: { attacher: DRIVER, nodeName, source: { persistentVolumeName: volume } },
      status: { attached: true, detachError: message && { message } },
    });
  const BUSY = 'rpc error: code = Internal desc = the disk has a snapshot job';
  const again = mounting(
    DRIVER,
    'FailedAttachVolume',
    'Attach failed for volume VOLUME : volume attachment is being deleted',
  );
  const elsewhere = [...mounting(DRIVER, 'FailedAttachVolume', 'Multi-Attach error for volume VOLUME'), machine('n2')];

  test.each([
    ['on the same node', [...again, attachment('n1', BUSY)], 'VolumeAttachFailed'],
    ['from another node', [...elsewhere, attachment('n2', BUSY)], 'VolumeAttachedElsewhere'],
  ])('%s is quoted, and may yet succeed', async (_, objects, code) => {
    const { summary, causes, waitHelps } = await ask(objects);
    expect(summary).toContain('VolumeAttachment csi-1 reports: "the disk has a snapshot job"');
    expect(causes).toMatchObject([
      { code, sources: expect.arrayContaining([expect.objectContaining({ name: 'csi-1' })]) },
    ]);
    expect(waitHelps).toBeNull();
  });

  test('is not quoted for another volume', async () => {
    expect(JSON.stringify((await ask([...again, attachment('n1', BUSY, 'pvc-other')])).pods)).not.toContain(
      'snapshot job',
    );
  });
});

test('an agent whose node affinity leaves the node out is said not to select it', async () => {
  const [set] = onHost('/etc/cni/net.d');
  const nodeSelectorTerms = [{ matchExpressions: [{ key: 'pool', operator: 'Exists' }] }];
  set.spec.template.spec.affinity = {
    nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
  };
  const { summary, waitHelps } = await ask([...noNetwork, set]);
  expect([summary, waitHelps]).toEqual([expect.stringContaining('DaemonSet sys/part, does not select n1'), false]);
});
