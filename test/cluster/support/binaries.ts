import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

const PROGRAMS = ['etcd', 'kube-apiserver', 'kube-scheduler', 'kube-controller-manager', 'kubectl'];
const DEFAULT_VERSION = process.env.WHY_PENDING_KUBE_VERSION || '1.34.3';
export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'kubectl-why-pending');

export class NoBinaries extends Error {}

const missingFrom = (folder) => PROGRAMS.filter((program) => !existsSync(join(folder, program)));

/** The folder that holds etcd, kubectl and the control plane's programs. Installs them if need be. */
export function findBinaries(version = DEFAULT_VERSION) {
  const given = process.env.WHY_PENDING_KUBE_BIN;
  if (given) {
    const missing = missingFrom(given);
    if (missing.length > 0) throw new Error(`WHY_PENDING_KUBE_BIN is ${given}, which lacks ${missing.join(', ')}.`);
    return resolve(given);
  }
  const prefix = join(CACHE, `kubernetes-${version}`);
  const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`, 'etcd'];
  if (missingFrom(join(prefix, 'bin')).length > 0) install(`Kubernetes ${version}`, packages, prefix);
  return join(prefix, 'bin');
}

/** The folder that holds Helm 4. */
export function findHelm() {
  const prefix = join(CACHE, 'helm');
  if (!existsSync(join(prefix, 'bin/helm'))) install('Helm', ['kubernetes-helm=4'], prefix);
  return join(prefix, 'bin');
}

/** The path of an old kubectl, whose text for people differs from today's. */
export function findOldKubectl(version = '1.21.2') {
  const prefix = join(CACHE, `kubectl-${version}`);
  if (!existsSync(join(prefix, 'bin/kubectl'))) install(`kubectl ${version}`, [`kubernetes-client=${version}`], prefix);
  return join(prefix, 'bin/kubectl');
}

/** The path of krew, which conda-forge lacks. It is built once, with Go. */
export function findKrew(version = '0.4.3') {
  const GOBIN = join(CACHE, `krew-${version}`);
  const env = { ...process.env, GOBIN, CGO_ENABLED: '0' };
  if (!existsSync(join(GOBIN, 'krew')))
    execFileSync('go', ['install', `sigs.k8s.io/krew/cmd/krew@v${version}`], { cwd: homedir(), env, stdio: 'pipe' });
  return join(GOBIN, 'krew');
}

/** The folder that holds `node` and `npm` of this major version. */
export function findNode(major) {
  const prefix = join(CACHE, `node-${major}`);
  if (!existsSync(join(prefix, 'bin/node'))) install(`Node.js ${major}`, [`nodejs=${major}`], prefix);
  return join(prefix, 'bin');
}

function install(what, packages, prefix) {
  const draft = `${prefix}.${process.pid}`;
  mkdirSync(CACHE, { recursive: true });
  const { status, error, stderr } = spawnSync(
    'micromamba',
    ['create', '--yes', '--quiet', '--prefix', draft, '--override-channels', '--channel', 'conda-forge', ...packages],
    { encoding: 'utf8' },
  );
  if (status !== 0) {
    rmSync(draft, { recursive: true, force: true });
    const cause = error ? 'micromamba is not on PATH' : `micromamba failed: ${stderr.trim()}`;
    throw new NoBinaries(
      `${what} is not installed, and ${cause}. ` +
        `Install micromamba, or set WHY_PENDING_KUBE_BIN to a folder with ${PROGRAMS.join(', ')}.`,
    );
  }
  rmSync(prefix, { recursive: true, force: true });
  renameSync(draft, prefix);
}
