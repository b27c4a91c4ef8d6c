import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { openDump } from '../../../src/cluster/files/index.js';
import { listInputs } from '../../../src/cluster/files/inputs.js';
import { walk } from '../../../src/cluster/files/walk.js';
import { AS_KUBECTL } from '../../../src/cluster/files/yaml.js';
import { Failure } from '../../../src/model/failure.js';
import { fileOf, folderOf, FORMS, openPaths, openText, stdinOf } from './dumps.js';

const failureOf = (opening) =>
  opening.then(
    () => 'no failure',
    (error) => error,
  );

const POD = `# a pod
---
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: first
    - name: second
      resources:
        requests:
          memory: 2Gi
`;

const BARE_POD = POD.slice(POD.indexOf('apiVersion'));

const DESCRIBED = `Name:             web
Namespace:        shop
Containers:
  app:
    Image:      app:1
Events:
  Type     Reason            Age   From               Message
  ----     ------            ----  ----               -------
  Warning  FailedScheduling  14m   default-scheduler  0/3 nodes are available: 3 Insufficient cpu. preemption: none
`;

test.each([
  [POD.replace('2Gi', '2GB'), 'line 13: Pod web: spec.containers[1].resources.requests.memory must be a quantity'],
  [POD.replace('name: second', 'image: second'), 'line 10: Pod web: spec.containers[1].name is missing'],
  [POD.replace('kind: Pod', 'kind: pods'), 'line 4: pods: kind must be spelled Pod'],
  ['{"apiVersion": "why-pending/v1", "kind": "Report"}', 'line 1: this is a Report, where a SnapshotInfo was expected'],
  [POD.replace('  name: web', '\tname: web'), 'line 6: not valid YAML: tab'],
  [`${POD}metadata: {}\n`, 'line 14: not valid YAML: duplicated mapping key'],
  [`${POD}---\n\nreplicas: 3\n`, 'line 16: this is no Kubernetes object: it has no kind'],
  ['{\n"kind": "Pod",\n"spec": hunter2,\n"status": {}\n}', "line 3: not valid JSON: Unexpected token 'h'"],
  ['{\n"kind": "Pod"\n"spec": {}\n}', "line 3: not valid JSON: Expected ','"],
  ['{\n"kind": "Pod,\n"spec": {},\n"status": {}\n}', 'line 2: not valid JSON'],
  [`${POD}---\nitems: []\nkind: LIST\n`, 'line 16: the kind of a list must end in List'],
  [`${POD}  nodeName: a\n   bad: "{{ .Values.x }}"\n`, 'line 15: not valid YAML'],
  ['{\n"items": [\n{"kind": "Po', 'line 3: the JSON ends before it is complete'],
  [FORMS['a YAML List'].replace(/^kind: List[^]*/m, ''), 'line 1: this list has no kind, so the file seems to be cut'],
  [
    `${POD}==== START logs for container a of pod b ====\ncut`,
    "line 14: the dump is cut short in this container's log",
  ],
])('a fault is given with its file, line and cause (%#)', async (text, message) => {
  const path = fileOf(text);
  const failure = await failureOf(openPaths(path));
  expect(failure).toBeInstanceOf(Failure);
  expect(failure.message).toContain(`${path}, ${message}`);
  expect(failure.message).not.toContain('hunter2');
});

test.each([
  ['Error from server (Forbidden): nodes is forbidden\n', "kubectl's error", /-o yaml/],
  ['kind: Pod\nmetadata:\n  {{- include "labels" . }}\n  name: a\n', 'a Helm template', /helm template/],
  ['', 'found no pods, nodes or other objects', /-o yaml/],
  ['kind: Secret\n', 'found no pods, nodes or other objects', /-o yaml/],
])('the wrong sort of file is named, with what to do (%#)', async (text, message, nextStep) => {
  expect(await failureOf(openText(text))).toMatchObject({
    message: expect.stringContaining(message),
    nextStep: expect.stringMatching(nextStep),
  });
});

test.each([
  [POD.replace('kind: Pod', 'kind:\u00a0Pod'), 'line 4: not valid YAML: a no-break space'],
  [`${POD}\u00a0 nodeName: a\n`, 'line 14: not valid YAML: a no-break space'],
  [`$ kubectl get pod web -o yaml\n${BARE_POD}`, 'line 1: this is a shell prompt'],
  [`ana@box:~$ kubectl get pod web -o json\n{\n  "kind": "Pod"\n}\n`, 'line 1: this is a shell prompt'],
  [`${POD}Error from server (Forbidden): leases is forbidden: User "x"\n`, "line 14: this is kubectl's error"],
  [`${POD}Thanks!\n`, 'line 14: this is prose'],
  [`Here is the dump:\n\n\`\`\`yaml\n${POD}\`\`\`\n`, 'line 1: this is prose'],
  [`\`\`\`yaml\n${POD}\`\`\`\n\nThanks!\n`, 'line 17: this is prose'],
  [`NAME: web\nLAST DEPLOYED: Mon Mar  2\nMANIFEST:\n${POD}`, "line 1: this is Helm's report"],
  [DESCRIBED, 'the text of kubectl describe'],
  [`$ kubectl describe pod web\n${DESCRIBED}`, 'the text of kubectl describe'],
  ['Name:   web\r\nNamespace:   shop\r\n', 'the text of kubectl describe'],
  ['NAME   READY   STATUS    AGE\nweb    0/1     Pending   14m\n', "one of kubectl's tables"],
  [gzipSync(`${'\0'.repeat(257)}ustar${'\0'.repeat(250)}`), 'is an archive'],
])('what --from passes over or reads is a fault in a manifest (%#)', async (text, message) => {
  const [input] = await listInputs(['-'], stdinOf(text));
  await expect(walk({ ...input, name: 'web.yaml' }, AS_KUBECTL, { read: () => undefined })).rejects.toThrow(message);
});

test('a missing file and damaged gzip are named', async () => {
  const path = join(folderOf(), 'absent.yaml');
  await expect(openPaths(path)).rejects.toThrow(`cannot read ${path}: no such file or directory`);
  await expect(openText(FORMS.gzip.subarray(0, -10))).rejects.toThrow('its gzip data is cut or damaged');
});

test('a broken dump in a folder is not passed over', async () => {
  const folder = folderOf({ 'nodes.json': FORMS['a JSON List'], 'shop/pods.json': '{"kind": "PodList", "items": [' });
  await expect(openPaths(folder)).rejects.toThrow(/pods\.json, line 1: the JSON ends/);
});

test('damage anywhere gives objects or a Failure, never a crash', async () => {
  const check = async (form, at, length, insert) => {
    const bytes = Buffer.from(form);
    const start = at % bytes.length;
    const damaged = Buffer.concat([bytes.subarray(0, start), Buffer.from(insert), bytes.subarray(start + length)]);
    await openText(damaged).catch((error) => expect(error).toBeInstanceOf(Failure));
  };
  const inserts = fc.constantFrom('', '\n', '"', '[', '}', ': ', '- ', '*a', '&a ', '\0', 'null', '\n---\n', '? ');
  const inputs = [fc.constantFrom(...Object.values(FORMS)), fc.noBias(fc.nat()), fc.nat(40), inserts];
  await fc.assert(fc.asyncProperty(...inputs, check), { seed: 1, numRuns: 500 });
});

describe('limits', () => {
  const laughs = Array.from({ length: 12 }, (_, i) => `a${i + 1}: &a${i + 1} [${Array(9).fill(`*a${i}`)}]\n`).join('');

  const tower = Array.from(
    { length: 200 },
    (_, i) => `a${i + 1}: &a${i + 1} ${'['.repeat(90)}*a${i}${']'.repeat(90)}\n`,
  ).join('');

  test.each([
    ['JSON nesting', `{"a":${'['.repeat(100_000)}`, 'nesting is over the limit of 100 levels'],
    ['YAML nesting', `a: ${'['.repeat(100_000)}`, 'nesting is over the limit of 100 levels'],
    ['aliases of aliases', `kind: Pod\na0: &a0 lol\n${laughs}`, 'aliases expand past the limit of 4 MiB'],
    ['aliases that nest ever deeper', `a0: &a0 x\n${tower}`, 'or 100 levels'],
    ['an alias inside its anchor', 'kind: List\nitems: &a [*a]\n', 'aliases expand past the limit'],
  ])('%s', async (_, text, message) => {
    await expect(openText(text)).rejects.toThrow(message);
  });

  test.each(['{"kind": "', 'kind: '])('an endless object that starts with %s', async (start) => {
    async function* endless() {
      yield start;
      for (;;) yield 'x'.repeat(1 << 20);
    }
    await expect(openDump(['-'], endless())).rejects.toThrow('line 1: one object is over the limit of 64 MiB');
  });

  test('a file that is too large is refused unread', async () => {
    const path = fileOf('');
    truncateSync(path, 8 * 1024 ** 3 + 1);
    await expect(openPaths(path)).rejects.toThrow('is over the limit of 8 GiB');
  });
});
