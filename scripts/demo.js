// Diagnoses a bundled example. Its pod is stuck, so the plugin's exit code 1 is success here.
import { spawnSync } from 'node:child_process';
import { LAUNCHER, ROOT } from './lib/paths.js';

const STUCK = 1;
const args = ['deploy/checkout', '-n', 'shop', '--from', 'examples/bad-release.yaml'];

console.log(`$ kubectl why-pending ${args.join(' ')}`);
const { status } = spawnSync(process.execPath, [LAUNCHER, ...args], { cwd: ROOT, stdio: 'inherit' });
process.exitCode = status === STUCK ? 0 : 1;
