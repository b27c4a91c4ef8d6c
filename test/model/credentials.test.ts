import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { maskCredentials } from '../../src/model/credentials.js';
import { ANNOTATION, maskAnnotation } from '../../src/model/well-known.js';
import { CREDENTIAL_FORMS, secrets } from '../support/credentials.js';

test.each(CREDENTIAL_FORMS)('%s is masked, once and for all', (form) => {
  const check = (secret, [before, after]) => {
    const masked = maskCredentials(before + form.replaceAll('§', secret) + after);
    expect(masked).not.toContain(secret);
    expect([masked.slice(0, before.length), masked.slice(masked.length - after.length)]).toEqual([before, after]);
    expect(maskCredentials(masked)).toBe(masked);
  };
  const surroundings = fc.constantFrom(['', ''], ['step failed: ', ' (exit 1)'], ['log:\n', '\ndone']);
  fc.assert(fc.property(secrets, surroundings, check), { seed: 1, numRuns: 20 });
});

test.each([
  [ANNOTATION.namespaceNodeSelector, 'secret=a1,tier=db', 'secret=a1,tier=db'],
  [ANNOTATION.namespaceNodeSelector, 'https://ci:a1@git.example', 'https://ci:***@git.example'],
  [ANNOTATION.unreadDigests, '{"volume token":"aB3-x_9Q"}', '{"volume token":"aB3-x_9Q"}'],
  [ANNOTATION.changeCause, 'secret=a1', 'secret=***'],
])('annotation %s keeps %s only where it is compared', (key, value, masked) => {
  expect(maskAnnotation(key, value)).toBe(masked);
});

test.each([
  ['mysqladmin ping -psesame -h db', 'mysqladmin ping -p*** -h db'],
  ['login failed with password: sesame', 'login failed with password: ***'],
  ['{user: bob, token: sesame}', '{user: bob, token: ***}'],
  ['run --password "open sesame" --fast', 'run --password "***" --fast'],
  ['{"password":"open \\" sesame","user":"bob"}', '{"password":"***","user":"bob"}'],
  ['postgres://app:p@ss/w:rd@db:5432/shop', 'postgres://app:***@db:5432/shop'],
  ['cut short at https://ci:sesa', 'cut short at https://ci:***'],
  ['Get "https://x.example/a?sig=a%2Fb&se=2026": EOF', 'Get "https://x.example/a?sig=***&se=2026": EOF'],
  ['-----BEGIN PRIVATE KEY-----\nMIIEvQ', '-----BEGIN PRIVATE KEY-----***'],
])('%j becomes %j', (text, masked) => {
  expect(maskCredentials(text)).toBe(masked);
});

const DIGEST = `sha256:${'12ab'.repeat(16)}`;

test.each([
  'MountVolume.SetUp failed for volume "token" : secret "db-password" not found',
  "couldn't find key password in Secret a/b",
  'references non-existent secret key: password',
  'failed to authorize: failed to fetch anonymous token: Get "https://auth.example/token?scope=repository%3Aa%3Apull": EOF',
  'failed to fetch oauth token: unexpected status: 401 Unauthorized',
  'failed to fetch token: serviceaccounts "default" not found',
  'failed to fetch token: Unauthorized',
  'failed to refresh cached credentials: NoCredentialProviders: no valid providers in chain',
  'failed to read password: open /etc/db/password: no such file or directory',
  'pull access denied: authorization failed: no basic auth credentials',
  'WWW-Authenticate: Bearer realm="https://auth.example/token",error="invalid_token"',
  'invalid bearer token, basic authentication is off, and --token is required',
  'error getting secret: shop/db-2 secretName=db-2 automountServiceAccountToken=false',
  '1 node(s) had untolerated taint {secret: gpu}, 2 node(s) had untolerated taint {example.com/token: a1}',
  'exceeded quota: q, requested: requests.example.com/token=1,secrets=1',
  'User "oidc:ann@example.com" and system:serviceaccount:shop:token cannot get arn:aws:secretsmanager:eu:1:secret:db-1',
  `Back-off pulling image "registry.example:5000/vault/token:1.2@${DIGEST}"`,
  `app:1@${DIGEST} docker://app:1@${DIGEST} https://registry.example:5000/v2/app@${DIGEST}`,
  'external-secret:v0.9.1 htpasswd:2',
  'Post "https://hook.shop.svc:443/mutate?timeout=10s": dial tcp https://[fd00::1]:443 http://db:5432',
  'pvc-0f8fad5b-d9cb-469f-a165-70867728950e vol-0123456789abcdef0 on pod sk-learn-training-7d9f8b6c5d-x7k2p',
  'mkdir -p /data && find / -print && ssh -p2222 git@example.com && docker run -u 1000:1000 -p8080:80',
])('%s stays as it is', (text) => {
  expect(maskCredentials(text)).toBe(text);
});

// Each would take minutes if the time were quadratic.
test.each([
  'A',
  ' ',
  '://a:',
  'a:',
  'token=',
  'token: a ',
  'token="',
  '--token ',
  ' -p',
  'eyJ',
  'sk-',
  'Bearer ',
  '\\',
  'token=/a/',
  'token:"true",',
  'token=)',
])('half a megabyte of %j is masked', (piece) => {
  expect(maskCredentials(`${piece.repeat(500_000 / piece.length)}\n--token Xy12345`)).not.toContain('Xy12345');
});
