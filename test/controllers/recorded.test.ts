// What real controllers did, as `npm run controllers` last saved it.
import { describe, expect, test } from '@jest/globals';
import { runPlugin } from '../support/run.js';
import { argsOf, CONTROLLERS, faultsIn, fixtureOf } from './answers.js';

describe.each(CONTROLLERS)('$name $version', (controller) => {
  test.each(Object.entries(controller.situations))('%s', async (name, situation) => {
    const { stdout } = await runPlugin([...argsOf(name, situation), '--from', fixtureOf(controller, name)]);
    expect(faultsIn(JSON.parse(stdout), situation.answer)).toEqual([]);
  });
});
