import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { run } from '../support/run.js';

const SCRIPT = `
  import { interruptibly } from ${JSON.stringify(join(import.meta.dirname, '../../src/commands/interrupt.ts'))};
  process.once('SIGINT', () => process.exit(130));
  console.log(await interruptibly(() => 'first'));
  await interruptibly(() => {
    process.kill(process.pid, 'SIGINT');
    for (;;);
  });
`;

test('Ctrl-C reaches its listener from work that never yields', async () => {
  const result = await run(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', SCRIPT]);
  expect(result).toMatchObject({ code: 130, stdout: 'first\n', stderr: '' });
});
