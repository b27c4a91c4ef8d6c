import { expect, test } from '@jest/globals';
import { proxyFor } from '../../../src/cluster/connection/route.js';

const PROXY = 'http://proxy.test:3128/';
const chosen = (server, env) => proxyFor(new URL(server), undefined, env)?.href;

test.each([
  ['https://api.corp.test', '*', true],
  ['https://api.corp.test', 'corp.test', true],
  ['https://corp.test', 'corp.test', true],
  ['https://api.corp.test', 'other.test, .CORP.test', true],
  ['https://api.corp.test', '*.corp.test', true],
  ['https://corp.test', '.corp.test', false],
  ['https://megacorp.test', 'corp.test', false],
  ['https://corp.test', 'corp.test:443', true],
  ['https://corp.test:6443', 'corp.test:443', false],
  ['https://192.0.2.7:6443', '192.0.2.0/24', true],
  ['https://192.0.2.7:6443', '192.0.2.128/25', false],
  ['https://192.0.2.7:6443', '192.0.2.7:6443', true],
  ['https://192.0.2.7', '2.7,192.0.2.0/99,192.0.2.0/,::/0', false],
  ['https://[2001:db8::7]', '2001:db8::/32', true],
  ['https://[2001:db8::7]:6443', '[2001:db8:0::7]:6443', true],
  ['https://localhost:6443', '', true],
  ['https://127.0.0.2', '', true],
  ['https://[::1]', '', true],
  ['https://corp.test', ',,', false],
])('%s with NO_PROXY=%s is direct: %s', (server, NO_PROXY, direct) => {
  expect(chosen(server, { HTTPS_PROXY: PROXY, NO_PROXY })).toBe(direct ? undefined : PROXY);
});

test.each([
  [{ https_proxy: PROXY }, PROXY],
  [{ HTTPS_PROXY: PROXY, https_proxy: 'http://other.test' }, PROXY],
  [{ HTTPS_PROXY: '', https_proxy: PROXY }, PROXY],
  [{ HTTPS_PROXY: PROXY, no_proxy: 'corp.test' }, undefined],
  [{ HTTP_PROXY: PROXY, ALL_PROXY: PROXY, npm_config_https_proxy: PROXY }, undefined],
])('the variables %j choose %s', (env, expected) => {
  expect(chosen('https://corp.test', env)).toBe(expected);
});
