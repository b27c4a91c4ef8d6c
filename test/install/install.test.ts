import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, expect, test } from '@jest/globals';
import yaml from 'js-yaml';
import { whyNotShippable } from '../../scripts/lib/executable.js';
import { ROOT } from '../../scripts/lib/paths.js';
import { describeCluster } from '../cluster/support/index.js';
import { exampleWith } from '../docs/blocks.js';
import { node, pod } from '../support/builders.js';
import { outputOf, run } from '../support/run.js';
import { consumersOf } from './consumers.js';

const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const NODE_FOLDER = dirname(process.execPath);

// `npm test` points npm at this project. Proxies and certificates are how npm reaches its registry.
const npmEnv = { ...process.env, npm_config_local_prefix: undefined, npm_config_prefer_offline: 'true' };
const npm = (args, cwd) => outputOf(run('npm', args, { cwd, env: npmEnv, timeout: 600_000 }));
const git = (args, cwd) => outputOf(run('git', args, { cwd }));

describeCluster(
  'installing',
  (cluster) => {
    const newFolder = (name) => mkdirSync(join(cluster.workspace.dir, name), { recursive: true });
    let repository;

    beforeAll(async () => {
      const taints = [{ key: 'dedicated', value: 'batch', effect: 'NoSchedule' }];
      await cluster.create(node('worker', { taints }), pod('checkout'));
      await cluster.refusedPod('checkout');
      repository = await commitWorkTree(newFolder('repository'));
    });

    /** With nothing on PATH but kubectl and these folders. */
    async function expectWorking(...folders) {
      const options = { cwd: cluster.workspace.dir, env: { PATH: [cluster.bin, ...folders].join(delimiter) } };
      expect(await outputOf(cluster.plugin(['--version'], options))).toContain(version);
      const answer = await cluster.plugin(['checkout', '-n', 'shop'], options);
      expect(answer).toMatchObject({ code: 1, stderr: '', stdout: expect.stringContaining('dedicated=batch') });
      const offered = await outputOf(cluster.kubectl(['__complete', 'why-pending', '-n', 'shop', 'ch'], options));
      expect(offered).toMatch(/^checkout\b.*\n:4\n$/);
      // It alone loads the SDK, which is outside the bundle, and ends with its input.
      expect(await cluster.plugin(['--mcp'], options)).toEqual({ code: 0, stdout: '', stderr: '' });
    }

    async function expectPluginAndLibrary(prefix) {
      const { oclifCli, askLibrary } = consumersOf(prefix);
      const cause = expect.stringContaining('dedicated=batch');
      expect(await outputOf(oclifCli('why-pending', '--help'))).toMatch(/\$ ops why-pending \[POD[^]*--drain/);
      expect(await outputOf(oclifCli('why-pending', '--version'))).toContain(version);
      const answer = await oclifCli(
        'why-pending',
        'checkout',
        '-nshop',
        '--watch=false',
        '--kubeconfig',
        cluster.kubeconfig,
      );
      expect(answer).toEqual({ code: 1, stderr: '', stdout: cause });
      expect(await oclifCli('why-pending', '--nod')).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('--node?'),
      });
      expect(await askLibrary(cluster.kubeconfig)).toEqual([
        [1, cause],
        [1, cause],
      ]);
    }

    test('a fresh clone diagnoses an example with one command, installs, and packs a tarball that needs nothing else', async () => {
      const clone = newFolder('clone');
      await git(['clone', '--quiet', repository, clone]);
      expect(await npm(['run', 'demo'], clone)).toMatch(/^Fix 1: .*proven/m);

      const linked = newFolder('from-clone');
      await npm(['install', '--global', '--prefix', linked, '.'], clone);
      await expectWorking(join(linked, 'bin'), NODE_FOLDER);

      const prefix = newFolder('from-tarball');
      await npm(['pack', '--pack-destination', prefix], clone);
      rmSync(clone, { recursive: true });
      await npm(
        ['install', '--global', '--offline', '--prefix', prefix, `./kubectl-why-pending-${version}.tgz`],
        prefix,
      );
      await expectWorking(join(prefix, 'bin'), NODE_FOLDER);
      await expectPluginAndLibrary(prefix);
    }, 900_000);

    test('a git URL', async () => {
      const prefix = newFolder('from-git');
      await npm(
        ['install', '--global', '--install-links', '--prefix', prefix, `git+${pathToFileURL(repository)}`],
        prefix,
      );
      await expectWorking(join(prefix, 'bin'), NODE_FOLDER);
      await expectPluginAndLibrary(prefix);
    }, 900_000);

    const testIfShippable = whyNotShippable() && process.env.CI !== 'true' ? test.skip : test;
    testIfShippable('the archive that the krew manifest describes, without Node.js', async () => {
      const [release, store, bin, home] = ['release', 'store', 'bin', 'home'].map(newFolder);
      await outputOf(
        run(process.execPath, ['scripts/release.js', '--out', release, '--base-url', 'https://example.com/v/']),
      );

      const { metadata, spec } = yaml.load(readFileSync(join(release, 'why-pending.yaml'), 'utf8'));
      expect([metadata.name, spec.version]).toEqual(['why-pending', `v${version}`]);
      const [platform] = spec.platforms;
      const archive = join(release, basename(platform.uri));
      expect(platform.uri).toBe(`https://example.com/v/${basename(archive)}`);
      expect(platform.sha256).toBe(createHash('sha256').update(readFileSync(archive)).digest('hex'));

      await outputOf(run('tar', ['-xzf', archive, '-C', store]));
      expect(readdirSync(store)).toEqual(
        expect.arrayContaining(['LICENSE', 'LICENSE-NODE.txt', 'THIRD-PARTY-NOTICES.txt']),
      );
      symlinkSync(join(store, platform.bin), join(bin, 'kubectl-why_pending'));
      symlinkSync(join(store, 'kubectl_complete-why_pending'), join(bin, 'kubectl_complete-why_pending'));
      await expectWorking(bin);

      const unpack = exampleWith('docs/install.md', 'tar -xzf').replace(/release\/\S+/, '"$ARCHIVE"');
      await outputOf(run('sh', ['-ec', unpack], { env: { HOME: home, ARCHIVE: archive } }));
      await expectWorking(join(home, '.local/bin'));
    });
  },
  { controllers: false, standIns: false, keepObjects: true },
);

/** A repository of the files as they are now, so that changes not yet committed are tested too. */
async function commitWorkTree(folder) {
  await git(['init', '--quiet'], folder);
  await git([`--work-tree=${ROOT}`, 'add', '--all'], folder);
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  await git([...author, 'commit', '--quiet', '--message=Test'], folder);
  return folder;
}
