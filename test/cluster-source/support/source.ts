import { join } from 'node:path';
import { afterEach } from '@jest/globals';
import { Connection } from '../../../src/cluster/connection/index.js';
import { LiveSource } from '../../../src/cluster/live/index.js';
import { limitsFor } from '../../../src/cluster/live/limits.js';

/** Gives a function that opens a source on the site's files alone, with short waits between retries. */
export function useSources(site) {
  const opened = [];
  afterEach(() => opened.splice(0).forEach((source) => source.close()));
  return ({ flags = {}, env = {}, limits = {}, ...hooks } = {}) => {
    const environment = { env: site.env(env), serviceAccountFolder: join(site.home, 'serviceaccount') };
    const all = { ...limitsFor(flags['request-timeout']), backoff: 2, ...limits };
    opened.push(new LiveSource(new Connection(flags, hooks, environment), all, hooks));
    return opened.at(-1);
  };
}

/** Both lines of the Failure that `action` ends in. */
export async function failureOf(action) {
  try {
    await action();
  } catch (error) {
    if (!('nextStep' in error)) throw error;
    return [error.message, error.nextStep].filter(Boolean).join('\n');
  }
  throw new Error('It did not fail.');
}
