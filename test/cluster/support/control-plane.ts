import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Api } from './api.js';
import { waitFor } from './wait.js';
import { freePorts, Workspace } from './workspace.js';

const CONTROLLERS = [
  ...[
    'deployment',
    'replicaset',
    'replicationcontroller',
    'statefulset',
    'daemonset',
    'job',
    'cronjob',
    'garbagecollector',
  ],
  ...['persistentvolume-binder', 'pvc-protection', 'pv-protection', 'ephemeral-volume'],
  ...['disruption', 'resourcequota', 'nodelifecycle', 'clusterrole-aggregation'],
];
const FIRST_MINOR_WITH_DEVICES = 34;
const STARTUP = { timeout: 150_000, interval: 100 };

/** Real etcd, kube-apiserver, kube-scheduler and kube-controller-manager, on loopback. */
export class ControlPlane {
  constructor(
    readonly bin,
    readonly options = {},
  ) {}

  async start() {
    const { scheduler = {}, controllers = true } = this.options;
    this.workspace = new Workspace();
    const [client, peer, secure] = await freePorts(3);
    this.etcd = `http://127.0.0.1:${client}`;
    this.server = `https://127.0.0.1:${secure}`;
    this.#startEtcd(`http://127.0.0.1:${peer}`);
    await this.#startApiServer(secure);
    await Promise.all([controllers && this.#startControllers(), scheduler && this.startScheduler(scheduler)]);
  }

  async stop() {
    this.api?.close();
    await this.workspace?.remove();
  }

  /** Starts the scheduler anew. `config` is merged into its KubeSchedulerConfiguration. */
  async startScheduler(config = {}) {
    await this.stopScheduler();
    const lease = 'kube-system/kube-scheduler';
    const former = await this.api.get('Lease', lease);
    if (former) await this.api.remove(former);
    const file = this.workspace.write('scheduler.json', {
      apiVersion: `kubescheduler.config.k8s.io/${this.minor >= 25 ? 'v1' : 'v1beta3'}`,
      kind: 'KubeSchedulerConfiguration',
      clientConnection: { kubeconfig: this.kubeconfig, qps: 1000, burst: 1000 },
      // A busy machine must not cost it the lease.
      leaderElection: { leaseDuration: '10m', renewDeadline: '9m', retryPeriod: '2s' },
      podMaxBackoffSeconds: 1,
      ...config,
    });
    this.#startComponent('kube-scheduler', { config: file, 'secure-port': 0, ...this.options.schedulerFlags });
    // It takes the lease once its caches are full.
    if (!config.leaderElection) await this.#waitUntilUp('the scheduler', () => this.api.get('Lease', lease));
  }

  stopScheduler() {
    return this.workspace.stop('kube-scheduler');
  }

  /** Returns the path of a kubeconfig for this cluster, with one context named `test`. */
  writeKubeconfig(name, user) {
    return this.workspace.write(`${name}.kubeconfig`, {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'test',
      contexts: [{ name: 'test', context: { cluster: 'test', user: name } }],
      clusters: [{ name: 'test', cluster: { server: this.server, 'certificate-authority': this.caFile } }],
      users: [{ name, user }],
    });
  }

  #startEtcd(peer) {
    this.workspace.start(join(this.bin, 'etcd'), {
      'data-dir': join(this.workspace.dir, 'etcd'),
      'listen-client-urls': this.etcd,
      'advertise-client-urls': this.etcd,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
      'quota-backend-bytes': 8e9,
      'unsafe-no-fsync': true,
    });
  }

  async #startApiServer(port) {
    this.token = randomUUID();
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const signingKey = this.workspace.write('signing.key', privateKey.export({ type: 'sec1', format: 'pem' }));
    this.caFile = join(this.workspace.dir, 'apiserver.crt');
    this.kubeconfig = this.writeKubeconfig('admin', { token: this.token });
    this.#startComponent('kube-apiserver', {
      'etcd-servers': this.etcd,
      'cert-dir': this.workspace.dir,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'secure-port': port,
      'endpoint-reconciler-type': 'none',
      'service-cluster-ip-range': '10.96.0.0/24',
      'authorization-mode': 'RBAC',
      'token-auth-file': this.workspace.write('tokens.csv', `${this.token},admin,admin,system:masters\n`),
      'service-account-issuer': 'https://kubernetes.default.svc',
      'service-account-key-file': signingKey,
      'service-account-signing-key-file': signingKey,
      'allow-privileged': true,
      'disable-admission-plugins': 'ServiceAccount,TaintNodesByCondition',
      ...this.options.apiServerFlags,
    });
    // The key is written after the certificate.
    await this.#waitUntilUp('a certificate', () => existsSync(join(this.workspace.dir, 'apiserver.key')));
    this.api = new Api(this.server, this.token, readFileSync(this.caFile));
    const isReady = () => this.api.call('GET', '/readyz').then(() => this.api.get('Namespace', 'default'));
    await this.#waitUntilUp('the API server', () => isReady().catch(() => false));
    const { gitVersion, minor } = await this.api.call('GET', '/version');
    this.version = gitVersion;
    this.minor = Number.parseInt(minor);
  }

  async #startControllers() {
    const devices = this.minor >= FIRST_MINOR_WITH_DEVICES ? ['resourceclaim-controller'] : [];
    this.#startComponent('kube-controller-manager', {
      kubeconfig: this.kubeconfig,
      controllers: [...CONTROLLERS, ...devices],
      'leader-elect': false,
      'secure-port': 0,
      'kube-api-qps': 1000,
      'kube-api-burst': 1000,
      'pvclaimbinder-sync-period': '1s',
      'flex-volume-plugin-dir': join(this.workspace.dir, 'flex'),
      // No kubelet sends heartbeats.
      'node-monitor-grace-period': '8760h',
      'node-startup-grace-period': '8760h',
    });
    const viewRole = () => this.api.call('GET', '/apis/rbac.authorization.k8s.io/v1/clusterroles/view');
    await this.#waitUntilUp('the controllers', async () => (await viewRole()).rules?.length);
  }

  #startComponent(program, flags) {
    const gates = Object.entries(this.options.featureGates ?? {}).map(([gate, on]) => `${gate}=${on}`);
    this.workspace.start(join(this.bin, program), { ...flags, ...(gates.length > 0 && { 'feature-gates': gates }) });
  }

  #waitUntilUp(what, isUp) {
    const ask = () => {
      this.workspace.assertRunning();
      return isUp();
    };
    return waitFor(what, ask, STARTUP);
  }
}
