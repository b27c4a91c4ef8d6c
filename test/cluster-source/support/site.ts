import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, beforeEach } from '@jest/globals';
import { makeCertificate } from './certificates.js';
import { httpProxy, listOf, recordingServer, sendJson, socksProxy } from './servers.js';

/** On the servers' certificate. It resolves nowhere, so only a proxy can reach it. */
export const HIDDEN_HOST = 'api.cluster.test';
export const EXEC_V1 = 'client.authentication.k8s.io/v1';

export const base64 = (text) => Buffer.from(text).toString('base64');

/** Enough for `kubectl get pods`. */
export function emptyCluster({ path }, response) {
  const pods = { name: 'pods', kind: 'Pod', namespaced: true, verbs: ['list'] };
  const answers = {
    '/version': { gitVersion: 'v1.34.3' },
    '/api': { kind: 'APIVersions', versions: ['v1'] },
    '/apis': { kind: 'APIGroupList', groups: [] },
    '/api/v1': { kind: 'APIResourceList', groupVersion: 'v1', resources: [pods] },
  };
  sendJson(response, Object.entries(answers).find(([end]) => path.endsWith(end))?.[1] ?? listOf([]));
}

/** Servers, proxies and certificates for a whole file, and a home folder for each test. */
class Site {
  async start() {
    this.root = mkdtempSync(join(tmpdir(), 'why-pending-'));
    this.ca = makeCertificate(this.root, 'ca');
    this.otherCa = makeCertificate(this.root, 'other-ca');
    this.alice = makeCertificate(this.root, 'alice', { issuer: this.ca });
    this.bob = makeCertificate(this.root, 'bob', { issuer: this.ca });
    const names = ['IP:127.0.0.1', `DNS:${HIDDEN_HOST}`];
    this.serving = makeCertificate(this.root, 'server', { issuer: this.ca, names });
    const tls = { ...this.serving, ca: this.ca.cert, requestCert: true, rejectUnauthorized: false };
    this.servers = {
      main: await recordingServer(emptyCluster, tls),
      other: await recordingServer(emptyCluster, tls),
      plain: await recordingServer(emptyCluster),
    };
    this.proxies = { http: await httpProxy(), https: await httpProxy(this.serving), socks: await socksProxy() };
  }

  reset() {
    this.home = mkdtempSync(join(this.root, 'home-'));
    for (const server of Object.values(this.servers)) Object.assign(server, { requests: [], handle: emptyCluster });
    for (const proxy of Object.values(this.proxies)) proxy.seen.length = 0;
  }

  async stop() {
    await Promise.all([this.servers, this.proxies].flatMap(Object.values).map((server) => server.stop()));
    rmSync(this.root, { recursive: true, force: true });
  }

  /** Returns the path. Anything but text or bytes is written as JSON. */
  write(name, content) {
    const file = join(this.home, name);
    mkdirSync(dirname(file), { recursive: true });
    const isRaw = typeof content === 'string' || Buffer.isBuffer(content);
    writeFileSync(file, isRaw ? content : JSON.stringify(content, null, 1), { mode: 0o700 });
    return file;
  }

  /** One cluster, user and context, all called `name`. */
  config({ name = 'main', cluster = {}, user = { token: `${name}-token` }, context = {}, ...rest } = {}) {
    const trust = { 'certificate-authority-data': base64(this.ca.cert) };
    return {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': name,
      clusters: [{ name, cluster: { server: this.servers[name].url, ...trust, ...cluster } }],
      users: [{ name, user }],
      contexts: [{ name, context: { cluster: name, user: name, ...context } }],
      ...rest,
    };
  }

  /** Writes ~/.kube/config. */
  setUp(parts?) {
    return this.write('.kube/config', this.config(parts));
  }

  /** The `exec` section of a plugin that prints `status`, with `$RUN` counting its runs. `script` runs first. */
  plugin(status, { script = '', ...settings } = {}) {
    const { apiVersion = EXEC_V1 } = settings;
    const log = join(this.home, 'plugin-runs');
    const lines = [
      '#!/bin/sh',
      `echo "$KUBERNETES_EXEC_INFO" | tr -d '\\n' >>'${log}'; echo >>'${log}'`,
      `RUN=$(grep -c '' '${log}')`,
      script,
      `cat <<END\n${JSON.stringify({ apiVersion, kind: 'ExecCredential', status })}\nEND\n`,
    ];
    const command = this.write('.kube/bin/login', lines.join('\n'));
    return { apiVersion, command, interactiveMode: 'IfAvailable', ...settings };
  }

  /** What the plugin was told in each run. */
  get pluginRuns() {
    const log = join(this.home, 'plugin-runs');
    const lines = existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : [];
    return lines.map((line) => JSON.parse(line));
  }

  env(more = {}) {
    return { HOME: this.home, PATH: process.env.PATH, KUBECONFIG: undefined, ...more };
  }
}

export function useSite() {
  const site = new Site();
  beforeAll(() => site.start());
  beforeEach(() => site.reset());
  afterAll(() => site.stop());
  return site;
}
