import { describe, expect, test } from '@jest/globals';
import { load } from 'js-yaml';
import { stuck, stuckDeployment, tainted, workload } from '../diagnose/fixtures.js';
import { object, pod } from '../support/builders.js';
import { runPlugin, startPlugin } from '../support/run.js';
import { listOf, parseReport, schemaErrors, scratchFolder } from './support.js';

const scratch = scratchFolder();
const tolerant = { tolerations: [{ key: 'pool', operator: 'Exists' }] };
const dump = scratch.write('cluster.json', [
  tainted('gpu-1'),
  ...stuckDeployment('web', 3),
  stuck('data/postgres-0', { nodeSelector: { disk: 'ssd' }, ...tolerant }),
  pod('calm/cache', { nodeName: 'gpu-1', ...tolerant }),
]);
const ask = (words, options?) => runPlugin([...words.split(' '), '--from', dump], options);
const reportFor = async (words, options?) => parseReport((await ask(`${words} -o json`, options)).stdout);

describe('answers', () => {
  test('a stuck pod exits 1, with plain text on stdout alone', async () => {
    const { stdout, stderr, code } = await ask('web-5d8f-0 -n shop');
    expect(stdout).toMatch(/^Deployment shop\/web is down[^]*web-5d8f-0[^]*pool=gpu:NoSchedule[^]*proven: opens gpu-1/);
    expect(stdout).not.toContain('\u001b');
    expect({ stderr, code }).toEqual({ stderr: '', code: 1 });
  });

  test('a running pod exits 0, also with --node', async () => {
    expect(await ask('cache --node gpu-1')).toMatchObject({ code: 0, stdout: expect.stringContaining('gpu-1') });
    expect((await reportFor('cache --node gpu-1')).pods).toMatchObject([
      { verdict: 'running', focus: { name: 'gpu-1' } },
    ]);
  });

  test('nothing Pending is one line and exit 0', async () => {
    expect(await ask('-n calm')).toEqual({ stdout: 'No pod is Pending in namespace calm.\n', stderr: '', code: 0 });
  });

  test.each([
    ['-A', 4],
    ['-n shop', 3],
    ['-A -l app!=web', 1],
    ['deploy/web', 3],
    ['web-5d8f-0 pod/web-5d8f-2 -n shop', 2],
  ])('%s reports on %i pods', async (words, length) => {
    expect((await reportFor(words)).pods).toHaveLength(length);
  });

  test('YAML says what JSON says', async () => {
    expect(load((await ask('-A -o yaml')).stdout)).toEqual(await reportFor('-A'));
  });

  test('Markdown fences the fix', async () => {
    expect((await ask('deploy/web -o markdown')).stdout).toMatch(/^```sh\nkubectl .*deployment/m);
  });

  test('the schema refuses a report that lacks a promised field', async () => {
    const report = await reportFor('postgres-0');
    delete report.pods[0].waitHelps;
    expect(schemaErrors(report)).toMatchObject([{ params: { missingProperty: 'waitHelps' } }]);
  });

  test.each(['-n shpo', '--audit -n shpo'])(
    '%s points out a typo, where the dump lists no namespaces',
    async (words) => {
      const { stdout, code } = await ask(words);
      expect(stdout).toContain('Nothing was found in shpo. Did you mean shop?');
      expect(code).toBe(0);
    },
  );

  test('a namespace that does not exist is an error like a pod that does not, but not for -f', async () => {
    const namespaces = scratch.write('namespaces.json', [object('Namespace', 'shop'), object('Namespace', 'calm')]);
    const stderr = 'error: Namespace shpo was not found.\nDid you mean shop?\n';
    for (const words of ['-n shpo', '--audit -n shpo'])
      expect(await ask(`${words} --from ${namespaces}`)).toEqual({ stdout: '', stderr, code: 3 });
    expect((await ask(`web-0 -n shop --from ${namespaces}`)).code).toBe(3);

    const manifest = workload('Deployment', 'next', { replicas: 2 });
    const input = listOf([object('Namespace', 'shpo'), { ...manifest, metadata: { name: 'next' } }]);
    const { pods } = await reportFor(`-f - -n shpo --from ${namespaces}`, { input });
    expect(pods).toMatchObject([{ namespace: 'shpo', name: 'next' }]);
  });

  test('fixes carry the context, and never a credential', async () => {
    const report = await reportFor('deploy/web --context prod --token t0ken -s https://me:pa55@example.invalid');
    expect(report.pods[0].fixes[0].commands[0]).toContain('--context prod');
    expect(JSON.stringify(report)).not.toMatch(/t0ken|pa55/);
  });

  test('-f - answers for a manifest, with YAML for a fix', async () => {
    const input = listOf([workload('Deployment', 'next', { replicas: 2 })]);
    const [entry] = (await reportFor('-f -', { input })).pods;
    expect(entry).toMatchObject({ kind: 'Deployment', verdict: 'blocked', placement: { wanted: 2, fit: 0 } });
    expect(entry.fixes[0]).toMatchObject({ commands: [], yaml: expect.stringContaining('tolerations') });
  });
});

describe('errors', () => {
  test.each([
    ['--namespce x', 2, /no flag --namespce.*\n.*--namespace/],
    ['--tokn=s3cret', 2, /no flag --tokn\./],
    ['-o xml', 2, /no output format xml.*\n.*json/],
    ['-n', 2, /--namespace needs a value/],
    ['svc/web', 2, /not a kind/],
    ['web -A', 2, /-A/],
    ['-w', 2, /--watch cannot be combined with --from.*\n.*live cluster/],
    ['web -l a=b -f x.yaml', 2, /--filename cannot be combined with names or --selector/],
    ['--timeout 5m', 2, /needs --watch/],
    ['--mcp -A', 2, /only connection flags/],
    ['-l a:b', 2, /label requirement/],
    ['postgre-0 -n data', 3, /not found.*\n.*postgres-0/],
    ['postgre-0', 3, /not found in namespace data.*\n.*postgres-0/],
    ['postgres-0 -n shop', 3, /-n data/],
    ['web -n shop', 3, /deployment\/web/],
    ['postgres-0 --node gpu1', 3, /Node gpu1.*\n.*gpu-1/],
    ['--from absent.yaml', 3, /absent\.yaml/],
  ])('%s exits %i', async (words, code, message) => {
    const result = await ask(words);
    expect(result).toEqual({ code, stdout: '', stderr: expect.stringMatching(message) });
    expect(result.stderr).toMatch(/^error: .*\n(.*\n)?$/);
  });

  test('-v adds the stack', async () => {
    expect((await ask('absent -v=6')).stderr).toMatch(/^\s+at /m);
  });

  test('an escape in an argument does not reach the terminal', async () => {
    expect((await ask('a\u001b[2J')).stderr).toContain('a\\u001b[2J');
  });
});

describe('the shell', () => {
  test('--help is spelled as a kubectl command, and fits 80 columns', async () => {
    const { stdout, code } = await runPlugin(['--help'], { env: { SHELL: undefined } });
    expect(code).toBe(0);
    expect(stdout).toMatch(/kubectl why-pending \[POD[^]*EXAMPLES[^]*CONNECTION FLAGS[^]*--kubeconfig[^]*EXIT CODES/);
    expect(stdout).not.toMatch(/kubectl-why|.{81}/);
  });

  test("another oclif project's manifest in the current folder is not read", async () => {
    scratch.write('oclif.manifest.json', []);
    expect(await runPlugin(['--version'], { cwd: scratch.folder })).toMatchObject({ code: 0, stderr: '' });
  });

  test('--version', async () => {
    expect((await runPlugin(['--version'])).stdout).toMatch(/^kubectl why-pending \d+\.\d+\.\d+\n$/);
  });

  const large = scratch.write('large.json', [tainted('gpu-1'), ...stuckDeployment('web', 600)]);

  test('a large report arrives whole', async () => {
    const { stdout } = await runPlugin(['--from', large, '-o', 'json']);
    expect(stdout.length).toBeGreaterThan(300_000);
    expect(JSON.parse(stdout).pods).toHaveLength(600);
  });

  test('a closed pipe ends it quietly', async () => {
    const { child, done } = startPlugin(['--from', large, '-o', 'json']);
    child.stdout.destroy();
    expect(await done).toMatchObject({ stderr: '', code: 1 });
  });

  test.each([
    [['--all-'], /^--all-namespaces\t.*\n:4\n$/],
    [['-o', 'ma'], /^markdown\n:4\n$/],
    [['--output=j'], /^json\n:4\n$/],
    [['-f', ''], /^:0\n$/],
    [['--from', dump, '-n', 'data', ''], /^postgres-0\n:4\n$/],
    [['--from', dump, '-n', 'shop', 'deploy/'], /^deploy\/web\n:4\n$/],
    [['--from', dump, '--node', 'g'], /^gpu-1\n:4\n$/],
    [['--from', 'absent.yaml', ''], /^:4\n$/],
  ])('completes %j', async (words, output) => {
    expect(await runPlugin(['__complete', ...words])).toEqual({
      stdout: expect.stringMatching(output),
      stderr: '',
      code: 0,
    });
  });
});
