import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll } from '@jest/globals';
import { dump } from 'js-yaml';
import { openDump } from '../../../src/cluster/files/index.js';
import { KINDS } from '../../../src/model/kinds.js';
import { admit } from '../../../src/simulate/admission.js';
import { node, pod } from '../../support/builders.js';
import { chunksOf } from '../decoding.js';

const scratch = mkdtempSync(join(tmpdir(), 'why-pending-'));
afterAll(() => rmSync(scratch, { recursive: true }));

/** A new folder with these files, by their paths in it. */
export function folderOf(files = {}) {
  const folder = mkdtempSync(join(scratch, 'dump-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export const fileOf = (content, name = 'dump.yaml') => join(folderOf({ [name]: content }), name);
export const stdinOf = (content, size?) => chunksOf(Buffer.from(content), size);
export const openPaths = async (...paths) => (await openDump(paths, stdinOf(''), admit)).snapshot();
export const openText = async (content, size?) => (await openDump(['-'], stdinOf(content, size), admit)).snapshot();
export const everythingIn = (snapshot) => Object.keys(KINDS).flatMap((kind) => snapshot.list(kind));

export const yaml = (value) => dump(value, { noRefs: true, sortKeys: true, noArrayIndent: true });
export const json = (value) => `${JSON.stringify(value, null, 4)}\n`;

/** As kubectl prints one: the kind comes after the items. */
export const listOf = (items) => ({ apiVersion: 'v1', items, kind: 'List', metadata: { resourceVersion: '' } });

/** As the API server sends one: only the list has a kind. */
export const typedList = (kind, items, metadata = {}) => ({
  kind: `${kind}List`,
  apiVersion: 'v1',
  metadata,
  items: items.map((item) => JSON.parse(JSON.stringify({ ...item, kind: undefined, apiVersion: undefined }))),
});

/** As if an API server had stored it. */
export const stored = (object) => ({ ...object, metadata: { ...object.metadata, resourceVersion: '5' } });

export const realNode = (name, options = {}) =>
  stored(
    node(name, {
      ...options,
      status: { nodeInfo: { containerRuntimeVersion: 'containerd://2', kubeletVersion: 'v1.31.4' } },
    }),
  );

export const NODES = [realNode('a', { taints: [{ key: 'gpu', effect: 'NoSchedule' }] })];
export const PODS = [
  pod('kube-system/dns', { nodeName: 'a', requests: { cpu: '100m' } }),
  pod('web', { labels: { version: '1.10' }, requests: { cpu: '0.5' } }),
].map(stored);

const ALL = [...NODES, ...PODS];
const LIST = listOf(ALL);
const utf16 = (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le');
const FOREIGN = [
  { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'keys' }, data: { password: 'aHVudGVyMg==' } },
  { apiVersion: 'longhorn.io/v1beta2', kind: 'Node', metadata: { name: 'other' } },
];
const LOG = `==== START logs for container dns of pod kube-system/dns ====
{"kind": "Pod", "level": "cut
---
no newline at the end==== END logs for container dns of pod kube-system/dns ====
`;

function clusterInfo(print, separator = '') {
  const podLists = [[], [], [], [PODS[0]], [PODS[1]]].map(
    (pods) => print(typedList('Pod', pods)) + LOG.repeat(pods.length),
  );
  return `${[print(typedList('Node', NODES)), ...podLists].join(separator)}Cluster info dumped to standard output\n`;
}

/** The same cluster in each form of one file. */
export const FORMS = {
  'a YAML List': yaml(LIST),
  'a JSON List': json(LIST),
  'JSON on one line': JSON.stringify(LIST),
  'a JSON array': json(ALL),
  'a YAML sequence': yaml(ALL),
  'YAML in flow style': dump(LIST, { noRefs: true, flowLevel: 0 }),
  'YAML documents, with comments and empty ones': `%YAML 1.2\n---\n# dump\n\n---\n${ALL.map(yaml).join('...\n--- # next\n---\n')}---`,
  'JSON documents, one a line': ALL.map((object) => JSON.stringify(object)).join('\n'),
  'JSON documents, back to back': ALL.map((object) => JSON.stringify(object)).join(''),
  'JSON and YAML mixed': `${json(listOf(NODES))}---\n${yaml(listOf(PODS))}`,
  'YAML Lists appended without a separator': yaml(listOf(NODES)) + yaml(listOf(PODS)),
  'Lists in a List': json(listOf([listOf(NODES), listOf(PODS)])),
  'typed lists in JSON': json(typedList('Node', NODES)) + json(typedList('Pod', PODS)),
  'typed lists in YAML': `${yaml(typedList('Node', NODES))}---\n${yaml(typedList('Pod', PODS))}`,
  'cluster-info dump': clusterInfo(json),
  'cluster-info dump -o yaml': clusterInfo(yaml, '---\n'),
  'CRLF and a byte-order mark': `\uFEFF${yaml(LIST).replaceAll('\n', '\r\n')}`,
  'joined files with byte-order marks': `\uFEFF${json(listOf(NODES))}\uFEFF${yaml(listOf(PODS))}`,
  'bare CR after a comment': `# dump\n${ALL.map(yaml).join('---\n')}`.replaceAll('\n', '\r'),
  'a code block from a ticket': `\`\`\`yaml\n${yaml(LIST)}\`\`\`\n`,
  'UTF-16 from PowerShell': utf16(json(LIST)),
  'big-endian UTF-16': utf16(yaml(LIST)).swap16(),
  gzip: gzipSync(yaml(LIST)),
  'gzipped UTF-16': gzipSync(utf16(yaml(LIST))),
  'unknown kinds': yaml(listOf([...FOREIGN, ...ALL])),
  'a warning from kubectl': `Warning: v1 Endpoints is deprecated\n${json(LIST)}`,
  'unquoted numbers in YAML': yaml(LIST).replace(/'([\d.]+)'/g, '$1'),
  'unquoted numbers in JSON': json(LIST).replace(/"([\d.]+)"/g, '$1'),
};

export const FOLDERS = {
  'cluster-info dump': {
    'nodes.json': json(typedList('Node', NODES)),
    'kube-node-lease/pods.json': json(typedList('Pod', [])),
    'kube-public/pods.json': json(typedList('Pod', [])),
    'kube-system/pods.json': json(typedList('Pod', [PODS[0]])),
    'kube-system/dns/logs.txt': LOG,
    'shop/pods.json': json(typedList('Pod', [PODS[1]])),
  },
  'must-gather': {
    'image/cluster-scoped-resources/core/nodes/a.yaml': `---\n${yaml(NODES[0])}`,
    'image/namespaces/kube-system/core/pods.yaml': yaml({ ...listOf([PODS[0]]), kind: 'PodList' }),
    'image/namespaces/shop/core/pods.yaml': yaml({ ...listOf([PODS[1]]), kind: 'PodList' }),
    'image/namespaces/shop/pods/web/web.yaml': yaml(PODS[1]),
    'image/namespaces/shop/pods/web/app/logs/current.log': LOG,
    'image/etcd_info/health.json': 'could not connect',
    'image/monitoring/rules.json': json({ data: [{ kind: 'alert' }] }),
  },
};
