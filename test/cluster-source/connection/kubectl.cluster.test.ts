// Real kubectl is the reference: it must do in each scenario what connecting.test.ts asks of the plugin.
import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { findBinaries, NoBinaries } from '../../cluster/support/binaries.js';
import { run } from '../../support/run.js';
import { sendJson } from '../support/servers.js';
import { useSite } from '../support/site.js';
import { failureOf, useSources } from '../support/source.js';
import { EXPIRED_JWT, expectedOf, FAILING, FRESH_JWT, observe, oidcUser, WORKING } from './scenarios.js';

function binariesIfAny() {
  try {
    return findBinaries();
  } catch (error) {
    if (error instanceof NoBinaries && process.env.CI !== 'true') return undefined;
    throw error;
  }
}

const bin = binariesIfAny();

(bin ? describe : describe.skip)('kubectl', () => {
  const site = useSite();
  const open = useSources(site);

  function getPods({ flags = {}, env = {} } = {}) {
    const args = Object.entries(flags).flatMap(([name, value]) => [value].flat().map((one) => `--${name}=${one}`));
    return run(join(bin, 'kubectl'), ['get', 'pods', ...args], { env: site.env(env) });
  }

  test.each(WORKING)('connects with %s', async (_title, setUp, sees) => {
    const { code, stderr } = await getPods(setUp(site));
    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining('No resources found') });
    expect(observe(site)).toEqual(expectedOf(sees, site));
  });

  test.each(FAILING)('fails on %s', async (_title, setUp) => {
    expect((await getPods(setUp(site))).code).toBe(1);
  });

  describe('asked to renew an expired OIDC token', () => {
    function logIn(answerOfIssuer) {
      const issuer = site.servers.other;
      issuer.handle = ({ path }, response) =>
        sendJson(response, path === '/token' ? answerOfIssuer : { token_endpoint: `${issuer.url}/token` });
      const config = { 'idp-issuer-url': issuer.url, 'idp-certificate-authority': site.ca.certFile };
      const file = site.setUp({ user: oidcUser(EXPIRED_JWT, { ...config, 'refresh-token': 'first' }) });
      const source = open({ env: { PATH: [bin, process.env.PATH].join(delimiter) } });
      return { file, read: () => source.read([{ kind: 'Pod', namespace: 'shop' }]) };
    }

    test('saves the new pair, which the plugin then uses', async () => {
      const { file, read } = logIn({ access_token: 'x', id_token: FRESH_JWT, refresh_token: 'second' });
      await read();
      expect(observe(site).authorization).toBe(`Bearer ${FRESH_JWT}`);
      expect(readFileSync(file, 'utf8')).toContain('refresh-token: second');
    });

    test('may fail, which the plugin reports', async () => {
      expect(await failureOf(logIn({ error: 'invalid_grant' }).read)).toMatch(/OIDC token has expired.*\nLog in again/);
    });
  });
});
