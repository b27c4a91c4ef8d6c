import { once } from 'node:events';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { object } from '../../support/builders.js';

export class ApiError extends Error {
  constructor(
    readonly status,
    message,
  ) {
    super(message);
  }
}

/** For `catch`: these statuses become undefined. */
export const ignoring =
  (...statuses) =>
  (error) => {
    if (!statuses.includes(error.status)) throw error;
  };

/** A small client for setting the stage. It shares no code with the client under test. */
export class Api {
  #agent;
  #resources = new Map();

  constructor(
    readonly server,
    readonly token,
    ca,
  ) {
    // Each watch that a proxy passes on keeps one socket.
    this.#agent = new Agent({ ca, keepAlive: true, maxSockets: 64 });
  }

  /** The response as a stream, whatever its status. */
  async open(method, path, { headers, body } = {}) {
    const options = { method, agent: this.#agent, headers: { authorization: `Bearer ${this.token}`, ...headers } };
    const [response] = await once(request(this.server + path, options).end(body), 'response');
    return response;
  }

  async call(method, path, content?) {
    const body = content && JSON.stringify(content);
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const headers = body && { 'content-type': type, 'content-length': Buffer.byteLength(body) };
    const response = await this.open(method, path, { headers, body });
    const answer = await text(response);
    if (response.statusCode >= 400) throw new ApiError(response.statusCode, `${method} ${path}: ${answer}`);
    return response.headers['content-type']?.includes('json') ? JSON.parse(answer) : answer;
  }

  /** Undefined if there is none. `name` is as in the builders: `namespace/name`, by default in `shop`. */
  async get(kind, name) {
    return this.reread(object(kind, name));
  }

  async reread(target) {
    return this.call('GET', await this.pathOf(target)).catch(ignoring(404));
  }

  /** `type` is a kind that the plugin knows, or `{ apiVersion, kind }`. */
  async list(type, { namespace, ...query } = {}) {
    const { apiVersion, kind } = typeof type === 'string' ? object(type, '') : type;
    const path = await this.collectionOf({ apiVersion, kind, metadata: { namespace } });
    const { items } = await this.call('GET', `${path}?${new URLSearchParams(query)}`);
    return items.map((item) => ({ apiVersion, kind, ...item }));
  }

  async create(manifest) {
    return this.call('POST', await this.collectionOf(manifest), manifest);
  }

  /** A JSON merge patch. */
  async patch(target, changes, subresource?) {
    return this.call('PATCH', (await this.pathOf(target)) + (subresource ? `/${subresource}` : ''), changes);
  }

  /** At once, finalizers or not. */
  async remove(target) {
    const options = { gracePeriodSeconds: 0, propagationPolicy: 'Background' };
    const left = await this.call('DELETE', await this.pathOf(target), options).catch(ignoring(404));
    if (left?.metadata?.finalizers) await this.patch(target, { metadata: { finalizers: null } }).catch(ignoring(404));
  }

  async pathOf(target) {
    return `${await this.collectionOf(target)}/${target.metadata.name}`;
  }

  async collectionOf({ apiVersion, kind, metadata }) {
    const root = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
    const { name, namespaced } = await this.#resourceOf(root, kind);
    return namespaced && metadata.namespace ? `${root}/namespaces/${metadata.namespace}/${name}` : `${root}/${name}`;
  }

  async #resourceOf(root, kind) {
    const key = `${root} ${kind}`;
    if (!this.#resources.has(key)) {
      const { resources } = await this.call('GET', root);
      const resource = resources.find((served) => served.kind === kind && !served.name.includes('/'));
      if (!resource) throw new ApiError(404, `${root} serves no ${kind}.`);
      this.#resources.set(key, resource);
    }
    return this.#resources.get(key);
  }

  close() {
    this.#agent.destroy();
  }
}
