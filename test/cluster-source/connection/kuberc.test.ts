import { delimiter } from 'node:path';
import { expect, test } from '@jest/globals';
import { useSite } from '../support/site.js';
import { failureOf, useSources } from '../support/source.js';

const site = useSite();
const open = useSources(site);

const preference = (credentialPluginPolicy, credentialPluginAllowlist?) => ({
  apiVersion: 'kubectl.config.k8s.io/v1beta1',
  kind: 'Preference',
  credentialPluginPolicy,
  credentialPluginAllowlist,
});
const DENY = preference('DenyAll');
const allowing = (...commands) =>
  preference(
    'Allowlist',
    commands.map((command) => ({ command })),
  );
const login = () => `${site.home}/.kube/bin/login`;

/** `setUp` gives the default kuberc, flags, variables, and settings of the plugin. */
function logIn(setUp) {
  const { kuberc, flags, env, exec } = setUp();
  if (kuberc) site.write('.kube/kuberc', kuberc);
  site.setUp({ user: { exec: site.plugin({ token: 't' }, exec) } });
  const PATH = [`${site.home}/.kube/bin`, process.env.PATH].join(delimiter);
  return open({ flags, env: { PATH, ...env } }).read([{ kind: 'Pod', namespace: 'shop' }]);
}

test.each([
  ['AllowAll', () => ({ kuberc: preference('AllowAll') })],
  ['a kuberc without a policy', () => ({ env: { KUBERC: site.write('rc', preference(undefined)) } })],
  ['a broken default file that sets no policy', () => ({ kuberc: 'aliases: [' })],
  ['KUBERC=off', () => ({ kuberc: DENY, env: { KUBERC: 'off' } })],
  ['KUBECTL_KUBERC=false', () => ({ kuberc: DENY, env: { KUBECTL_KUBERC: 'false' } })],
  ['KUBERC before the default file', () => ({ kuberc: DENY, env: { KUBERC: site.write('rc', '') } })],
  ['its path in the list', () => ({ kuberc: allowing('aws', login()) })],
  ['its name in the list', () => ({ kuberc: allowing('login') })],
  [
    'its path in the list, and its name in the kubeconfig',
    () => ({ kuberc: allowing(login()), exec: { command: 'login' } }),
  ],
  ['the older key', () => ({ kuberc: preference('Allowlist', [{ name: 'login' }]) })],
  [
    "a namesake on the plugin's own PATH",
    () => {
      site.write('other/login', '#!/bin/sh\nexit 1');
      const env = [{ name: 'PATH', value: [`${site.home}/other`, process.env.PATH].join(delimiter) }];
      return { kuberc: allowing('login'), exec: { command: 'login', env } };
    },
  ],
])('runs the plugin with %s', async (_title, setUp) => {
  await logIn(setUp);
  expect(site.pluginRuns).toHaveLength(1);
});

const DENIED = /login is not allowed: .* sets credentialPluginPolicy to DenyAll\.\n.*credentialPluginAllowlist/;

test.each([
  ['DenyAll', () => ({ kuberc: DENY }), DENIED],
  ['DenyAll in KUBERC', () => ({ env: { KUBERC: site.write('rc', DENY) } }), DENIED],
  [
    '--kuberc before KUBERC',
    () => ({ flags: { kuberc: site.write('a', DENY) }, env: { KUBERC: site.write('b', '') } }),
    DENIED,
  ],
  ['a second document', () => ({ kuberc: `kind: Other\n---\n${JSON.stringify(DENY)}` }), DENIED],
  ['a file in UTF-16', () => ({ kuberc: Buffer.from(`\uFEFF${JSON.stringify(DENY)}`, 'utf16le') }), DENIED],
  ['a list without it', () => ({ kuberc: allowing('aws') }), /not allowed: .* to Allowlist/],
  ['a namesake in the list', () => ({ kuberc: allowing(site.write('other/login', '#!/bin/sh')) }), /not allowed/],
  ['a misspelt policy', () => ({ kuberc: preference('denyall') }), /"denyall", which is none of/],
  ['Allowlist and no list', () => ({ kuberc: preference('Allowlist') }), /no credentialPluginAllowlist/],
  ['a list and no policy', () => ({ kuberc: preference(undefined, [{ name: 'login' }]) }), /but the policy AllowAll/],
  ['an empty entry', () => ({ kuberc: preference('Allowlist', [{ name: 'login' }, {}]) }), /in entry 2/],
  ['a broken policy', () => ({ kuberc: 'credentialPluginPolicy: [' }), /kuberc .* is not valid YAML/],
  ['a missing --kuberc', () => ({ flags: { kuberc: '/no/such/file' } }), /kuberc \/no\/such\/file: it does not exist/],
  ['--kuberc and KUBERC=off', () => ({ flags: { kuberc: 'rc' }, env: { KUBERC: 'off' } }), /cannot be combined/],
])('does not run the plugin with %s', async (_title, setUp, message) => {
  expect(await failureOf(() => logIn(setUp))).toMatch(message);
  expect([site.pluginRuns, site.servers.main.requests]).toEqual([[], []]);
});

test('needs no plugin, and so no policy, where a token is given', async () => {
  await logIn(() => ({ kuberc: DENY, flags: { token: 'flag' } }));
  expect(site.servers.main.requests[0].headers.authorization).toBe('Bearer flag');
});
