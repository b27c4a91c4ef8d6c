// A name is no evidence: with other names for pods, containers, workloads and namespaces, the causes are the same.
import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { CORE_SCHEMA, loadAll } from 'js-yaml';
import { WORKLOAD_KINDS } from '../../src/model/kinds.js';
import { ask, QUESTIONS } from './questions.js';

/** Claims, revisions and a queue's objects are named after pods and workloads, and so go with them. */
const RENAMED_KINDS = [
  ...WORKLOAD_KINDS,
  ...['Pod', 'Namespace', 'ReplicationController', 'ControllerRevision', 'PersistentVolumeClaim', 'PodMetrics'],
];
const FIXED_NAMES = ['default', 'kube-system'];
const NAME_FIELDS = [
  'namespace',
  'namespaces',
  'pod',
  'container',
  'why-pending/watches',
  'claimName',
  'currentRevision',
  'updateRevision',
];
const NAME_LABELS = /(hash|job-name|pod-name|\/metadata\.name)$/;
const NAMED_LISTS = /^(init)?container(s|Statuses)$|^volume(s|Mounts|ClaimTemplates)$|^claimRef$/i;
const PROSE = /^(message|note|lines|faults|component|holderIdentity|fieldPath|why-pending\/init-container-hosts)$/;

/** Shifting each letter keeps what names have in common, such as a pod's with its ReplicaSet's. A uid stays. */
const shifted = (name, by) =>
  FIXED_NAMES.includes(name)
    ? name
    : name.replace(/pvc-[\da-f-]+$|[a-z]/g, (part) =>
        part.length > 1 ? part : String.fromCharCode(97 + ((part.charCodeAt(0) - 97 + by) % 26)),
      );

/** A copy in which `onName` has had every such name, and `onProse` every text that may mention one. */
function rewrite(value, onName, onProse, path = [], kind?) {
  const [key = '', parent = ''] = path;
  if (Array.isArray(value)) return value.map((item) => rewrite(item, onName, onProse, path, kind));
  if (typeof value === 'object' && value !== null) {
    const own = value.kind ?? (key === 'metadata' ? kind : NAMED_LISTS.test(key) ? 'Pod' : undefined);
    const isHashKey = NAME_LABELS.test(value.key ?? '');
    return Object.fromEntries(
      Object.entries(value).map(([field, inner]) => [
        field,
        rewrite(inner, onName, onProse, [isHashKey && field === 'values' ? 'hash' : field, key], own),
      ]),
    );
  }
  if (typeof value !== 'string') return value;
  if (key === 'fieldSelector')
    return value.replace(/(?<=involvedObject\.name=).*/, (name) => onProse(`"${name}"`).slice(1, -1));
  if (key === 'labelSelector') return value.replace(/(?<=(hash|job-name)=)[^,]*/, onName);
  const isName = key === 'name' ? RENAMED_KINDS.includes(kind) : NAME_FIELDS.includes(key) || NAME_LABELS.test(key);
  return isName ? onName(value) : PROSE.test(key) && parent !== 'labels' ? onProse(value) : value;
}

function renamed({ from: [path], names, connection, ...options }, by) {
  const documents = loadAll(readFileSync(path, 'utf8'), null, { schema: CORE_SCHEMA }).filter(Boolean);
  const known = new Set();
  rewrite(documents, (name) => known.add(name), String);
  const onName = (name) => shifted(name, by);
  // A plain word is taken for a name only where it is marked as one.
  const onProse = (prose) =>
    prose.replace(/[a-z0-9][a-z0-9-]*/g, (word, at) => {
      const [before, after] = [prose.slice(0, at), prose.slice(at + word.length)];
      const isMarked = word.includes('-') || /(["'{(=_]|container |\w\.)$/.test(before) || /^\/\w/.test(after);
      return known.has(word) && (isMarked || /\w\/$/.test(before)) && !/^\.(io|com|sh)\b/.test(after)
        ? onName(word)
        : word;
    });
  return {
    ...options,
    from: ['-'],
    input: rewrite(documents, onName, onProse)
      .map((document) => JSON.stringify(document))
      .join('\n---\n'),
    names: names.map((name) => name.replace(/[^/]+$/, (bare) => (known.has(bare) ? onName(bare) : bare))),
    connection: { ...connection, namespace: connection.namespace && onName(connection.namespace) },
  };
}

const causesIn = ({ pods, drain }) =>
  [...pods, ...(drain?.stranded ?? [])]
    .map(({ verdict, waitHelps, causes, changes = [] }) =>
      JSON.stringify([verdict, waitHelps, [...causes, ...changes].map(({ code }) => code)]),
    )
    .sort();

const isOneDump = ({ options: { from, files } }) => !files && /\.(json|yaml)$/.test(from[0]);

test.each(QUESTIONS.filter(isOneDump).map((question, index) => ({ ...question, by: 1 + (index % 25) })))(
  '$name',
  async ({ options, by }) => {
    const [before, after] = [causesIn(await ask(options)), causesIn(await ask(renamed(options, by)))];
    expect(after).toEqual(before);
  },
);
