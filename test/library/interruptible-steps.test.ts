// Only what runs inside the `interruptibly` hook can be ended by Ctrl-C.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { ROOT } from '../../scripts/lib/paths.js';
import { diagnose, tryManifests } from '../../src/library/index.js';
import { scratchFolder } from '../commands/support.js';

const TAINT = join(ROOT, 'examples/taint.yaml');
const scratch = scratchFolder();

function fileOf(name, object) {
  writeFileSync(scratch.path(name), JSON.stringify(object));
  return scratch.path(name);
}

/** A terminal that notes what each step returned or threw. */
function recordingTerminal() {
  const outcomes = [];
  const interruptibly = async (work) => {
    try {
      outcomes.push(work());
      return outcomes.at(-1);
    } catch (error) {
      outcomes.push(error);
      throw error;
    }
  };
  return { outcomes, terminal: { interruptibly } };
}

test('putting a dump together', async () => {
  const { outcomes, terminal } = recordingTerminal();
  const from = [fileOf('other.json', { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a' } })];
  const failure = await diagnose({ from, terminal }).catch((error) => error);
  expect(failure.message).toContain('found no pods');
  expect(outcomes).toContain(failure);
});

test('checking manifests', async () => {
  const { outcomes, terminal } = recordingTerminal();
  const spec = { containers: [{ name: 'a', image: 'a' }], nodeSelectr: {} };
  const files = [fileOf('pod.json', { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a' }, spec })];
  const failure = await tryManifests({ from: [TAINT], files, terminal }).catch((error) => error);
  expect(failure.message).toContain('nodeSelectr');
  expect(outcomes).toContain(failure);
});

test('making the text to save, before the file is touched', async () => {
  const [save, stop] = [scratch.path('saved.yaml'), new Error('interrupted')];
  const interruptibly = async (work) => {
    const result = work();
    if (typeof result === 'string' && result.endsWith('kind: List\n')) throw stop;
    return result;
  };
  await expect(diagnose({ from: [TAINT], save, terminal: { interruptibly } })).rejects.toBe(stop);
  expect(existsSync(save)).toBe(false);
});
