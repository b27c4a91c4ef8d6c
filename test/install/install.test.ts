import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, test } from '@jest/globals';
import yaml from 'js-yaml';
import { whyNotShippable } from '../../scripts/lib/executable.js';
import { readPage } from '../../scripts/lib/generated-docs.js';
import { ROOT } from '../../scripts/lib/paths.js';
import { findKrew, findNode } from '../cluster/support/binaries.js';
import { describeCluster } from '../cluster/support/index.js';
import { blocksIn, exampleWith } from '../docs/blocks.js';
import { node, pod } from '../support/builders.js';
import { outputOf, run } from '../support/run.js';
import { consumersOf } from './consumers.js';

const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const NODE_FOLDER = dirname(process.execPath);

// `npm test` points npm at this project. Proxies and certificates are how npm reaches its registry.
const npmEnv = { ...process.env, npm_config_local_prefix: undefined, npm_config_prefer_offline: 'true' };
const npm = (args, cwd) => outputOf(run('npm', args, { cwd, env: npmEnv, timeout: 600_000 }));
const git = (args, cwd) => outputOf(run('git', args, { cwd }));

/** Go is no requirement of the project, but CI has it. */
const hasGo = process.env.CI === 'true' || (await run('sh', ['-c', 'command -v go'])).code === 0;

describeCluster(
  'installing',
  (cluster) => {
    const newFolder = (name) => mkdirSync(join(cluster.workspace.dir, name), { recursive: true });
    let repository;
    let tarball;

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
      tarball = join(prefix, `kubectl-why-pending-${version}.tgz`);
      await npm(
        ['install', '--global', '--offline', '--prefix', prefix, `./kubectl-why-pending-${version}.tgz`],
        prefix,
      );
      await expectWorking(join(prefix, 'bin'), NODE_FOLDER);
      await expectPluginAndLibrary(prefix);
    }, 900_000);

    // No container runtime is at hand, so a folder stands for the image, and conda-forge's Node.js for its base.
    test("the Dockerfile's steps install what the report's Job runs", async () => {
      const [dockerfile] = blocksIn('docs/on-call.md', 'dockerfile');
      const [, major, source, target, command] = /^FROM node:(\d+)-slim\nCOPY (\S+) (\S+)\nRUN (.+)$/.exec(dockerfile);
      const image = newFolder('image');
      const PATH = [join(image, 'bin'), findNode(major), process.env.PATH].join(delimiter);
      const env = { ...npmEnv, PATH, npm_config_prefix: image, npm_config_offline: 'true' };
      const inImage = (script) => outputOf(run('sh', ['-ec', script], { cwd: dirname(tarball), env }));
      await inImage(`cp ${source} ${image}${target}`);
      await inImage(command.replace(target, image + target));

      const job = yaml.loadAll(readPage('deploy/report-job.yaml')).find(({ kind }) => kind === 'Job');
      const [program, ...args] = job.spec.template.spec.containers[0].command;
      const report = await outputOf(run(program, args, { env: { PATH, KUBECONFIG: cluster.kubeconfig } }));
      expect(report).toMatch(/^\*\*shop\/checkout [^]*dedicated=batch/);
    });

    test('a git URL', async () => {
      const prefix = newFolder('from-git');
      await npm(
        ['install', '--global', '--install-links', '--prefix', prefix, `git+${pathToFileURL(repository)}`],
        prefix,
      );
      await expectWorking(join(prefix, 'bin'), NODE_FOLDER);
      await expectPluginAndLibrary(prefix);
    }, 900_000);

    (whyNotShippable() && process.env.CI !== 'true' ? describe.skip : describe)('without Node.js', () => {
      let clone;

      beforeAll(async () => {
        clone = newFolder('released');
        const flags = ['--out', join(clone, 'release'), '--base-url', 'https://example.com/v/'];
        await outputOf(run(process.execPath, ['scripts/release.js', ...flags]));
      });

      const platform = () => yaml.load(readFileSync(join(clone, 'release/why-pending.yaml'), 'utf8')).spec.platforms[0];

      /** Runs the manual's example, for this machine's archive, as the user whose home that is. */
      function follow(text, HOME, ...path) {
        const script = exampleWith('docs/install.md', text).replace(/[\w.-]+\.tar\.gz/, basename(platform().uri));
        const env = {
          HOME,
          PATH: [...path, cluster.bin, process.env.PATH].join(delimiter),
          KREW_NO_UPGRADE_CHECK: '1',
        };
        return outputOf(run('sh', ['-ec', script], { cwd: clone, env }));
      }

      test('the archive, unpacked', async () => {
        const home = newFolder('unpacked');
        await follow('tar -xzf', home);
        await expectWorking(join(home, '.local/bin'));
        expect(platform().uri).toMatch(/^https:\/\/example\.com\/v\/kubectl-why-pending-/);
      });

      (hasGo ? test : test.skip)(
        'the archive, with krew',
        async () => {
          const [home, tools] = ['krew-user', 'krew-tools'].map(newFolder);
          copyFileSync(findKrew(), join(tools, 'kubectl-krew'));
          // Installing krew clones its index, which a manifest does not use.
          await git(['init', '--quiet', '.krew/index/default'], home);
          await follow('kubectl krew install', home, tools);
          await expectWorking(join(home, '.krew/bin'), join(home, '.local/bin'));
          expect(readdirSync(join(home, `.krew/store/why-pending/v${version}`))).toEqual(
            expect.arrayContaining(['LICENSE', 'LICENSE-NODE.txt', 'THIRD-PARTY-NOTICES.txt']),
          );

          const env = { HOME: home, KREW_NO_UPGRADE_CHECK: '1' };
          await outputOf(run(join(tools, 'kubectl-krew'), ['uninstall', 'why-pending'], { env }));
          expect(readdirSync(join(home, '.krew/bin'))).toEqual([]);
        },
        900_000,
      );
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
