import { describe, expect, test } from '@jest/globals';
import { ANNOTATION } from '../../../src/model/well-known.js';
import { minutesAgo, node, object, pod, podSpec } from '../../support/builders.js';
import { event } from '../../support/said.js';
import { codesFor, only } from '../volume-findings.js';

const a = node('a', { labels: { 'kubernetes.io/arch': 'arm64' } });

const boundPod = ({ waiting = { reason: 'ContainerCreating' }, minutes = 14, status, ...spec } = {}) =>
  pod('app', {
    nodeName: 'a',
    status: {
      phase: 'Pending',
      conditions: [{ type: 'PodScheduled', status: 'True', lastTransitionTime: minutesAgo(minutes) }],
      containerStatuses: [{ name: 'app', state: { waiting } }],
      ...status,
    },
    ...spec,
  });

const app = boundPod();
const workload = (kind, spec) => object(kind, 'web', { spec: { template: { spec: podSpec(spec) } } });

describe('the node', () => {
  test('is gone only if nodes were read', () => {
    expect(codesFor([app])).toEqual(['BoundNodeGone']);
    expect(codesFor([app], { unread: ['Node'] })).toEqual(['StartStalled']);
  });

  test('that is gone is left to the controller, unless its template names it', () => {
    const [free, pinned] = [workload('Deployment'), workload('Deployment', { nodeName: 'a' })];
    expect(only('BoundNodeGone', [boundPod({ owner: free }), free]).waitHelps).toBe(true);
    expect(only('BoundNodeGone', [boundPod({ owner: pinned }), pinned]).commands).toEqual([
      'patch deployment web -p {"spec":{"template":{"spec":{"nodeName":null}}}}',
    ]);
  });

  test('that is NotReady is quoted', () => {
    const conditions = [
      { type: 'Ready', status: 'Unknown', message: 'Kubelet stopped.', lastTransitionTime: minutesAgo(9) },
    ];
    expect(only('BoundNodeNotReady', [app, node('a', { status: { conditions } })]).message).toBe(
      'Node a has been NotReady for 9m: Kubelet stopped.',
    );
  });
});

describe('an image', () => {
  const backingOff = boundPod({ waiting: { reason: 'ImagePullBackOff', message: 'Back-off pulling image "app:1"' } });

  test.each([
    ['app:1: not found', 'ImageNotFound', 'not in its registry'],
    [
      'pull access denied, repository does not exist or may require authorization',
      'ImagePullDenied',
      'no imagePullSecrets',
    ],
    ['no match for platform in manifest: not found', 'ImagePullFailed', 'no build for arm64'],
    ['429 Too Many Requests', 'ImagePullFailed', 'rate-limited'],
    ['x509: certificate signed by unknown authority', 'ImagePullFailed', 'does not trust'],
    ['dial tcp: lookup registry.example: no such host', 'ImagePullFailed', 'cannot reach'],
    ['write /var/lib: no space left on device', 'ImagePullFailed', 'no disk space'],
  ])('answered "%s" in an earlier event is %s', (answer, code, words) => {
    const events = [
      event(app, 'Failed', `Failed to pull image "app:1": ${answer}`, { minutes: 9 }),
      event(app, 'Failed', 'Error: ImagePullBackOff'),
    ];
    const { message, text } = only(code, [backingOff, a, events]);
    expect(message).toBe(`The container app is in ImagePullBackOff: ${answer}`);
    expect(text).toContain(words);
  });

  test('is not guessed at once the answer has expired', () => {
    expect(only('ImagePullFailed', [backingOff, a]).message).toContain("no event with the registry's answer");
  });

  test('is judged by the answer, not by its own name', () => {
    const containers = [{ name: 'app', image: 'denied/unauthorized:1' }];
    const waiting = { reason: 'ErrImagePull', message: 'denied/unauthorized:1: manifest unknown' };
    expect(codesFor([boundPod({ containers, waiting }), a])).toEqual(['ImageNotFound']);
  });

  test.each([
    ['InvalidImageName', 'ImageNameInvalid'],
    ['ErrImageNeverPull', 'ImageNotFound'],
  ])('waiting with %s is %s', (reason, code) => {
    expect(codesFor([boundPod({ waiting: { reason } }), a])).toEqual([code]);
  });

  test('is not blamed on a mount that failed before it', () => {
    expect(codesFor([backingOff, a, event(app, 'FailedMount', 'secret "tls" not found')])).toEqual(['ImagePullFailed']);
  });
});

describe('configuration', () => {
  const refused = (message) => boundPod({ waiting: { reason: 'CreateContainerConfigError', message } });

  test.each([
    ['secret "login" not found', 'SecretMissing', 'Secret login does not exist'],
    ['configmap "env" not found', 'ConfigMapMissing', 'ConfigMap env does not exist'],
    ["couldn't find key URL in ConfigMap shop/env", 'ConfigKeyMissing', 'ConfigMap env has no key URL'],
    [
      'container has runAsNonRoot and image will run as root',
      'ContainerCreationFailed',
      'its container app cannot be created',
    ],
  ])('"%s" is %s', (message, code, headline) => {
    expect(only(code, [refused(message), a]).headline).toBe(headline);
  });

  test("a mounted Secret's missing key is traced through the volume, and no value is listed", () => {
    const mounted = boundPod({ volumes: [{ name: 'certs', secret: { secretName: 'tls' } }] });
    const said = event(
      app,
      'FailedMount',
      'MountVolume.SetUp failed for volume "certs" : references non-existent secret key: ca.crt',
    );
    const { headline, commands } = only('ConfigKeyMissing', [mounted, a, said]);
    expect(headline).toBe('Secret tls has no key ca.crt');
    expect(commands).toEqual(['get secret tls -o=go-template={{range $key, $_ := .data}}{{println $key}}{{end}}']);
  });

  test('a projected volume may lack several', () => {
    const said = event(
      app,
      'FailedMount',
      'MountVolume.SetUp failed for volume "all" : [secret "a" not found, configmap "b" not found]',
    );
    expect(codesFor([app, a, said])).toEqual(['SecretMissing', 'ConfigMapMissing']);
  });
});

describe('the sandbox', () => {
  const failed = (message) => event(app, 'FailedCreatePodSandBox', `Failed to create pod sandbox: ${message}`);

  test.each([
    [
      'plugin type="aws-cni" failed (add): failed to assign an IP address to container',
      'PodNetworkFailed',
      'no IP address',
    ],
    ['failed to setup network for sandbox "ab12": plugin type="calico" failed', 'PodNetworkFailed', 'CNI'],
    ['no runtime for "runsc" is configured', 'SandboxFailed', 'RuntimeClass'],
    ['container init was killed', 'SandboxFailed', 'cannot create its sandbox'],
  ])('"%s" is %s', (message, code, words) => {
    expect(only(code, [app, a, failed(message)]).headline).toContain(words);
  });

  test('that dies of a tiny memory limit is blamed on the limit, and both amounts are mended', () => {
    const spec = { requests: { memory: '256m' }, limits: { memory: '512m' } };
    const owner = workload('StatefulSet', spec);
    const { text, commands } = only('MemoryLimitTooSmall', [
      boundPod({ ...spec, owner }),
      owner,
      a,
      failed('init was killed'),
    ]);
    expect(text).toMatch(/0\.512 bytes[^]*FailedCreatePodSandBox on a/);
    expect(commands).toEqual([
      'patch statefulset web -p {"spec":{"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"memory":"256Mi"},"limits":{"memory":"512Mi"}}}]}}}}',
      'delete pod --field-selector=metadata.name=app,status.phase=Pending --wait=false',
    ]);
  });

  test.each([
    ['512', '512Mi'],
    ['2', '2Gi'],
  ])('a memory limit of %s was probably %s', (memory, meant) => {
    expect(only('MemoryLimitTooSmall', [boundPod({ limits: { memory } }), a]).text).toContain(
      `limits: {memory: ${meant}}`,
    );
  });

  test('a fraction that the API server wrote in thousandths is no typo', () => {
    expect(codesFor([boundPod({ limits: { memory: '1288490188800m' } }), a])).toEqual(['StartStalled']);
  });

  test('devices that cannot be prepared are reported', () => {
    expect(codesFor([app, a, event(app, 'FailedPrepareDynamicResources', 'no driver')])).toEqual([
      'DevicePreparationFailed',
    ]);
  });
});

describe('an init container', () => {
  const second = (state, { spec, ...rest } = {}) =>
    boundPod({
      waiting: { reason: 'PodInitializing' },
      initContainers: [{ name: 'first' }, { name: 'second', ...spec }],
      status: {
        initContainerStatuses: [
          { name: 'first', state: { terminated: { exitCode: 0 } } },
          { name: 'second', state, ...rest },
        ],
      },
    });
  const crashed = { restartCount: 3, lastState: { terminated: { exitCode: 2 } } };
  const runningFor = (minutes) => ({ running: { startedAt: minutesAgo(minutes) } });

  test.each([
    [{ waiting: { reason: 'CrashLoopBackOff' } }, 'logs app -c second'],
    [{ terminated: { exitCode: 2 } }, 'logs app -c second'],
    [runningFor(0), 'logs app -c second --previous'],
  ])('that keeps failing, caught at %j, has the log that shows why', (state, command) => {
    const { message, commands } = only('InitContainerFailing', [second(state, crashed), a]);
    expect(message).toContain('restarted 3 times; it last exited with code 2');
    expect(commands).toEqual([command]);
  });

  test('that is OOMKilled needs memory', () => {
    const killed = second({ terminated: { exitCode: 137, reason: 'OOMKilled' } });
    expect(only('InitContainerFailing', [killed, a]).text).toContain('raise the memory limit of second');
  });

  test.each([
    [1, true],
    [30, null],
  ])('that has run for %d minutes has waitHelps %s', (minutes, waitHelps) => {
    const finding = only('InitContainerRunning', [second(runningFor(minutes)), a]);
    expect([finding.waitHelps, finding.commands]).toEqual([waitHelps, ['logs app -c second']]);
  });

  test.each([
    ['CrashLoopBackOff', false, 'InitContainerFailing'],
    ['PodInitializing', true, 'StartStalled'],
    ['PodInitializing', false, 'InitContainerRunning'],
  ])('in pasted text, running before one in %s, with ready %s, gives %s', (reason, ready, code) => {
    const pasted = boundPod({
      annotations: { [ANNOTATION.unprintedFields]: 'uid' },
      waiting: { reason: 'PodInitializing' },
      initContainers: [{ name: 'proxy' }, { name: 'migrate' }],
      status: {
        initContainerStatuses: [
          { name: 'proxy', ready, state: runningFor(9) },
          { name: 'migrate', state: { waiting: { reason } } },
        ],
      },
    });
    expect(codesFor([pasted, a])).toEqual([code]);
  });

  test('that is a sidecar is awaited only until it has started', () => {
    const sidecar = (started) => second(runningFor(9), { started, spec: { restartPolicy: 'Always' } });
    expect(only('InitContainerRunning', [sidecar(false), a]).message).toContain('startup probe');
    expect(codesFor([sidecar(true), a])).toEqual(['StartStalled']);
  });
});

describe('with no fault in sight', () => {
  const young = boundPod({ minutes: 1 });

  test('a young pod is starting normally', () => {
    expect(only('StartingNormally', [young, a])).toMatchObject({
      headline: 'it is starting normally on a',
      waitHelps: true,
    });
  });

  test('nothing is promised beside an unknown warning, or without the events', () => {
    const warning = event(app, 'Odd', 'something', { type: 'Warning' });
    expect(only('StartingNormally', [young, a, warning]).waitHelps).toBeNull();
    expect(only('StartingNormally', [young, a], { unread: ['Event'] }).waitHelps).toBeNull();
  });

  test('a pull is given longer', () => {
    expect(only('StartingNormally', [app, a, event(app, 'Pulling', 'Pulling image "app:1"')]).message).toContain(
      'pulling image app:1',
    );
    expect(only('StartStalled', [app, a]).waitHelps).toBeNull();
  });
});

describe('a pull that is not about the registry or the container', () => {
  const volumes = [{ name: 'model', image: { reference: 'app:1-weights' } }];

  test.each([
    ['ImagePullBackOff', 'Back-off pulling image "app:1-weights": ErrImagePull: not found'],
    ['ErrImagePull', 'failed to resolve reference "docker.io/library/app:1-weights": not found'],
  ])("is the volume's in %s", (reason, message) => {
    expect(only('ImageNotFound', [boundPod({ volumes, waiting: { reason, message } }), a]).headline).toBe(
      'image app:1-weights of volume model is not in its registry',
    );
  });

  test.each([
    ['short name mode is enforcing, but image name app:1 returns ambiguous list', 'ImageNameInvalid', 'which registry'],
    [
      'failed to get reader from content store: content digest sha256:9e: not found',
      'ImagePullFailed',
      'on a is incomplete',
    ],
  ])('%s', (message, code, words) => {
    const { headline, waitHelps } = only(code, [boundPod({ waiting: { reason: 'ErrImagePull', message } }), a]);
    expect([headline, waitHelps]).toEqual([expect.stringContaining(words), undefined]);
  });
});
