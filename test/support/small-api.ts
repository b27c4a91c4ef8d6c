// An API server for some objects and their logs, on loopback. It answers the reads that the plugin makes, and no more.
import { parseSelector, selects } from '../../src/diagnose/query.js';
import { KINDS } from '../../src/model/kinds.js';
import { listOf, recordingServer, sendJson, sendStatus } from '../cluster-source/support/servers.js';

const pluralOf = ({ kind }) => KINDS[kind]?.resource ?? `${kind.toLowerCase()}s`;
const groupOf = ({ apiVersion }) => apiVersion.replace(/\/?v\w+$/, '');
const PATH = /^\/(?:api|apis\/([^/]+))\/(v\w+)(?:\/namespaces\/([^/]+)(?=\/))?(?:\/([^/]+))?(?:\/([^/]+))?(\/log)?$/;

const hasFields = (object, selector = '') =>
  selector.split(',').every((term) => {
    const [, path, not, value] = /^([\w.]+)(!?)=(.*)$/.exec(term) ?? [];
    return !path || (path.split('.').reduce((at, key) => at?.[key], object) === value) !== Boolean(not);
  });

/** `logs` is by `pod/container` or `pod`: a text, or a function that answers the request. Such a function may also take a path. */
export async function smallApi(objects, logs = {}) {
  const apiVersions = [...new Set(objects.map(({ apiVersion }) => apiVersion))];
  return recordingServer(({ path, query }, response) => {
    if (logs[path]) return logs[path](response, query);
    if (path === '/version') return sendJson(response, { gitVersion: 'v1.34.3' });
    const groups = apiVersions.map((one) => ({
      name: groupOf({ apiVersion: one }),
      versions: [{ groupVersion: one }],
    }));
    if (path === '/apis') return sendJson(response, { groups });
    const [, group = '', version, namespace, resource, name, isLog] = PATH.exec(path) ?? [];
    const ofGroup = objects.filter((object) => groupOf(object) === group);
    if (!version || group === 'metrics.k8s.io') return sendStatus(response, 404);
    if (!resource) {
      const kinds = new Map(
        ofGroup.map((one) => [one.kind, { name: pluralOf(one), kind: one.kind, namespaced: !!one.metadata.namespace }]),
      );
      return sendJson(response, { resources: [...kinds.values()] });
    }
    if (isLog) {
      const log = logs[`${name}/${query.container}`] ?? logs[name] ?? '';
      return typeof log === 'function' ? log(response, query) : response.end(log);
    }
    const items = ofGroup.filter(
      (object) =>
        pluralOf(object) === resource &&
        (!namespace || object.metadata.namespace === namespace) &&
        (!name || object.metadata.name === name) &&
        hasFields(object, query.fieldSelector) &&
        selects(parseSelector(query.labelSelector), object.metadata.labels),
    );
    if (!name) return sendJson(response, { ...listOf(items), kind: 'List' });
    return items[0] ? sendJson(response, items[0]) : sendStatus(response, 404, { details: { name } });
  });
}
