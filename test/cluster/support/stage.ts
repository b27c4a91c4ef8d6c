import { setTimeout as sleep } from 'node:timers/promises';
import { object } from '../../support/builders.js';
import { ignoring } from './api.js';
import { waitFor } from './wait.js';

/** Kinds that controllers and fixes make too. Owners come first, so that nothing is made again. */
const SWEPT = [
  ...['CronJob', 'Job', 'Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'ReplicationController', 'Pod'],
  { apiVersion: 'apps/v1', kind: 'ControllerRevision' },
  ...['PersistentVolumeClaim', 'PersistentVolume', 'StorageClass', 'ResourceClaim', 'Node', 'CSINode'],
];
const CORDON_TAINT = 'node.kubernetes.io/unschedulable';
/** Nothing tells when the scheduler's and the admission plugins' caches have caught up. */
const CACHE_LAG_MS = 300;

const wantsScheduling = ({ kind, spec }) =>
  kind === 'Pod' ? !spec.nodeName : Boolean(spec?.template ?? spec?.jobTemplate);

/** Puts objects into the cluster, and takes them out again. */
export class Stage {
  #created = [];
  #realUids = new Map();
  #namespaces = new Set();
  #settled = true;

  constructor(
    readonly api,
    readonly standIns,
    readonly hasControllers,
  ) {}

  async create(manifests) {
    const created = [];
    for (const manifest of manifests) {
      if (wantsScheduling(manifest) && !this.#settled) await this.settle();
      created.push(await this.#add(manifest));
      this.#settled = wantsScheduling(manifest);
    }
    return created;
  }

  /** Waits until cordons have their taints, claims that name a volume are bound, and caches have followed. */
  async settle() {
    const hasItsTaint = ({ spec }) => !spec.unschedulable || spec.taints?.some(({ key }) => key === CORDON_TAINT);
    const caughtUp = async () => (await this.api.list('Node')).every(hasItsTaint) && !(await this.#isBinding());
    if (this.hasControllers) await waitFor('the controllers to catch up', caughtUp);
    await sleep(CACHE_LAG_MS);
  }

  async clear() {
    await waitFor('the cluster to empty', async () => (await this.#sweep()) === 0);
    for (const created of this.#created.splice(0).reverse()) {
      await this.api.remove(created);
      await waitFor(`${created.kind} ${created.metadata.name} to go`, async () => !(await this.api.reread(created)));
    }
    for (const namespace of ['default', ...this.#namespaces]) {
      await this.api.call('DELETE', `/api/v1/namespaces/${namespace}/events`);
    }
    for (const namespace of this.#namespaces) await this.#putNamespace(object('Namespace', namespace));
    this.#realUids.clear();
    this.#settled = false;
  }

  async #add(source) {
    const manifest = this.#withRealUids(source);
    if (manifest.kind === 'Namespace') return this.#putNamespace(manifest);
    const { namespace } = manifest.metadata;
    if (namespace && !this.#namespaces.has(namespace)) await this.#putNamespace(object('Namespace', namespace));
    const created = await this.standIns.alone(() => this.#createWithStatus(manifest));
    if (source.metadata.uid) this.#realUids.set(source.metadata.uid, created.metadata.uid);
    if (!SWEPT.includes(created.kind)) this.#created.push(created);
    if (created.kind === 'CustomResourceDefinition') await this.#waitUntilServed(created);
    return created;
  }

  async #createWithStatus(manifest) {
    const created = await this.api.create(manifest);
    if (!manifest.status || manifest.kind === 'Node') return created;
    // A custom kind without the subresource has kept its status already.
    return (await this.api.patch(created, { status: manifest.status }, 'status').catch(ignoring(404))) ?? created;
  }

  /** The server picks uids, so references to the builders' ones are pointed at the real ones. */
  #withRealUids(source) {
    const copy = JSON.parse(JSON.stringify(source), (key, value) =>
      key === 'uid' ? (this.#realUids.get(value) ?? value) : value,
    );
    for (const field of ['uid', 'creationTimestamp', 'resourceVersion']) delete copy.metadata[field];
    return copy;
  }

  /** No namespace controller runs, so a namespace stays and is overwritten. */
  async #putNamespace({ apiVersion, kind, metadata: { name, labels, annotations } }) {
    const namespace = { apiVersion, kind, metadata: { name, labels, annotations } };
    this.#namespaces.add(name);
    const created = await this.api.create(namespace).catch(ignoring(409));
    return created ?? this.api.call('PUT', await this.api.pathOf(namespace), namespace);
  }

  #waitUntilServed({ spec: { group, names, versions } }) {
    const type = { apiVersion: `${group}/${versions.find(({ served }) => served).name}`, kind: names.kind };
    return waitFor(`${names.kind} to be served`, () => this.api.list(type).catch(ignoring(404)));
  }

  async #isBinding() {
    const volumes = new Map((await this.api.list('PersistentVolume')).map((pv) => [pv.metadata.name, pv.spec]));
    return (await this.api.list('PersistentVolumeClaim')).some(({ metadata, spec, status }) => {
      const { name, namespace, uid = metadata.uid } = volumes.get(spec.volumeName)?.claimRef ?? {};
      return (
        status.phase === 'Pending' && name === metadata.name && namespace === metadata.namespace && uid === metadata.uid
      );
    });
  }

  /** Returns how many objects it found. */
  async #sweep() {
    let count = 0;
    for (const type of SWEPT) {
      const found = (await this.api.list(type).catch(ignoring(404))) ?? [];
      await Promise.all(found.map((each) => this.api.remove(each)));
      count += found.length;
    }
    return count;
  }
}
