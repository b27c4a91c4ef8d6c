// Ways to be set up, and what the server must then see. Both the plugin and kubectl are held to this one table.
import { delimiter } from 'node:path';
import { sendStatus } from '../support/servers.js';
import { base64, emptyCluster, EXEC_V1, HIDDEN_HOST } from '../support/site.js';

const bearer = (token) => ({ authorization: `Bearer ${token}` });
const basic = (userInfo) => ({ authorization: `Basic ${base64(userInfo)}` });
const ANONYMOUS = { authorization: undefined };
const OTHER = { server: 'other', ...bearer('other-token') };
const NO_CA = { 'certificate-authority-data': undefined };

const USUAL = { server: 'main', path: '/api/v1/namespaces/default/pods', gzip: true, ...bearer('main-token') };

/** The list request that arrived, and how. */
export function observe(site) {
  const [server, request] = Object.entries(site.servers)
    .map(([name, { requests }]) => [name, requests.findLast(({ path }) => path.endsWith('/pods'))])
    .find(([, found]) => found) ?? [undefined, undefined];
  if (!request) return undefined;
  const { path, client, serverName, headers } = request;
  return {
    ...{ server, path, client, serverName, authorization: headers.authorization },
    ...Object.fromEntries(Object.entries(headers).filter(([name]) => name.startsWith('impersonate-'))),
    gzip: headers['accept-encoding'] === 'gzip',
    proxied: Object.values(site.proxies).flatMap(({ seen }) => seen)[0],
    pluginRuns: site.pluginRuns.length > 0 ? site.pluginRuns.map(({ spec }) => spec) : undefined,
  };
}

export const expectedOf = (sees, site) => ({ ...USUAL, ...(typeof sees === 'function' ? sees(site) : sees) });

/** One kubeconfig in the usual place. `parts` and `given` may be functions of the site. */
const home =
  (parts = {}, given = {}) =>
  (site) => {
    site.setUp(typeof parts === 'function' ? parts(site) : parts);
    return typeof given === 'function' ? given(site) : given;
  };

/** Several files in KUBECONFIG. */
const files = (contentsOf, flags?) => (site) => {
  const paths = contentsOf(site).map((content, i) => (content ? site.write(`${i}/config`, content) : '/no/such/file'));
  return { env: { KUBECONFIG: paths.join(delimiter) }, flags };
};

const both = (site) => [site.config(), site.config({ name: 'other' })];
const certificateOf = ({ cert, key }) => ({ 'client-certificate-data': base64(cert), 'client-key-data': base64(key) });
const hidden = ({ url }) => url.replace('127.0.0.1', HIDDEN_HOST);
const proxyUrl = (site, login = '') => `http://${login}127.0.0.1:${site.proxies.http.port}`;
const ONE_RUN = { pluginRuns: [{ interactive: false }] };
const THROUGH_PROXY = { proxied: HIDDEN_HOST, serverName: HIDDEN_HOST };

const jwt = (exp) =>
  ['{"alg":"none"}', JSON.stringify({ exp }), 'x'].map((part) => Buffer.from(part).toString('base64url')).join('.');
export const [FRESH_JWT, EXPIRED_JWT] = [jwt(4_000_000_000), jwt(1_000_000_000)];
export const oidcUser = (token, config = {}) => ({
  'auth-provider': {
    name: 'oidc',
    config: { 'idp-issuer-url': 'https://127.0.0.1:1', 'client-id': 'kubectl', 'id-token': token, ...config },
  },
});

const MERGING = [
  ['~/.kube/config', home(), {}],
  [
    '--kubeconfig before KUBECONFIG',
    (site) => ({ ...files(both)(site), flags: { kubeconfig: site.write('x', both(site)[1]) } }),
    OTHER,
  ],
  ['the first current-context', files(both), {}],
  [
    'a current-context in the second file only',
    files((site) => [site.config({ 'current-context': '' }), both(site)[1]]),
    OTHER,
  ],
  [
    'the first of two entries with one name',
    files((site) => [site.config(), site.config({ user: { token: 'late', as: 'late' } })]),
    {},
  ],
  ['one file listed twice', (site) => ({ env: { KUBECONFIG: [site.setUp(), site.setUp()].join(delimiter) } }), {}],
  ['missing and empty files in KUBECONFIG', files((site) => [undefined, '\n', site.config()]), {}],
  [
    'an unused cluster without a server',
    files((site) => [{ clusters: [{ name: 'old', cluster: {} }], users: null }, site.config()]),
    {},
  ],
  [
    'a file in big-endian UTF-16',
    files((site) => [Buffer.from(`\uFEFF${JSON.stringify(site.config())}`, 'utf16le').swap16()]),
    {},
  ],
  ['a file in UTF-16', files((site) => [Buffer.from(`\uFEFF${JSON.stringify(site.config())}`, 'utf16le')]), {}],
  [
    'paths relative to the file that holds them',
    (site) => {
      Object.entries({ ca: site.ca.cert, crt: site.alice.cert, key: site.alice.key, token: 'filed' }).forEach(
        ([name, text]) => site.write(`.kube/keys/${name}`, text),
      );
      const user = { 'client-certificate': 'keys/crt', 'client-key': 'keys/key', tokenFile: 'keys/token' };
      site.setUp({ cluster: { ...NO_CA, 'certificate-authority': 'keys/ca' }, user });
    },
    { client: 'alice', ...bearer('filed') },
  ],
];

const FLAGS = [
  ['--context', files(both, { context: 'other' }), OTHER],
  ['--cluster', files(both, { cluster: 'other' }), { server: 'other' }],
  ['--user', files(both, { user: 'other' }), bearer('other-token')],
  [
    '--server, which drops tls-server-name',
    home({ cluster: { 'tls-server-name': 'wrong.test' } }, (site) => ({ flags: { server: site.servers.other.url } })),
    { server: 'other' },
  ],
  [
    'flags and no file',
    (site) => ({ flags: { server: site.servers.main.url, token: 'flag', 'certificate-authority': site.ca.certFile } }),
    bearer('flag'),
  ],
  ['--token', home({}, { flags: { token: 'flag' } }), bearer('flag')],
  ['--username and --password', home({ user: {} }, { flags: { username: 'ann', password: 'p:w' } }), basic('ann:p:w')],
  [
    '--certificate-authority over embedded data',
    home(
      (site) => ({ cluster: { 'certificate-authority-data': base64(site.otherCa.cert) } }),
      (site) => ({ flags: { 'certificate-authority': site.ca.certFile } }),
    ),
    {},
  ],
  [
    '--insecure-skip-tls-verify over a CA',
    home((site) => ({ cluster: { 'certificate-authority-data': base64(site.otherCa.cert) } }), {
      flags: { 'insecure-skip-tls-verify': true },
    }),
    {},
  ],
  [
    '--client-certificate over files',
    home(
      (site) => ({ user: { 'client-certificate': site.alice.certFile, 'client-key': site.alice.keyFile } }),
      (site) => ({ flags: { 'client-certificate': site.bob.certFile, 'client-key': site.bob.keyFile } }),
    ),
    { client: 'bob', ...ANONYMOUS },
  ],
  ['--disable-compression', home({}, { flags: { 'disable-compression': true } }), { gzip: false }],
  ["the context's namespace", home({ context: { namespace: 'shop' } }), { path: '/api/v1/namespaces/shop/pods' }],
  [
    '--namespace',
    home({ context: { namespace: 'shop' } }, { flags: { namespace: 'data' } }),
    { path: '/api/v1/namespaces/data/pods' },
  ],
];

const redirecting = (name, clusterOf?) => (site) => {
  site.servers[name].handle = (request, response) =>
    request.path.startsWith('/moved/')
      ? emptyCluster(request, response)
      : response.writeHead(307, { location: `/moved${request.path}` }).end('Moved');
  site.setUp({ name, cluster: clusterOf?.(site) });
};

const SERVERS = [
  [
    'a server with a path',
    home((site) => ({ cluster: { server: `${site.servers.main.url}/k8s/c-1/` } })),
    { path: `/k8s/c-1${USUAL.path}` },
  ],
  [
    'a server without a scheme',
    home((site) => ({ cluster: { server: `127.0.0.1:${site.servers.plain.port}` } })),
    { server: 'plain', ...ANONYMOUS },
  ],
  [
    'a password in the address',
    home((site) => ({ cluster: { server: site.servers.main.url.replace('//', '//ann:p%40w@') } })),
    basic('ann:p@w'),
  ],
  ['a redirect within the server', redirecting('main'), { path: `/moved${USUAL.path}` }],
  [
    'a redirect through a proxy of plain HTTP',
    redirecting('plain', (site) => ({ ...NO_CA, 'proxy-url': proxyUrl(site) })),
    { server: 'plain', path: `/moved${USUAL.path}`, proxied: '127.0.0.1', ...ANONYMOUS },
  ],
  ['plain HTTP, which gets no credentials', home({ name: 'plain', cluster: NO_CA }), { server: 'plain', ...ANONYMOUS }],
  ['tls-server-name', home({ cluster: { 'tls-server-name': HIDDEN_HOST } }), { serverName: HIDDEN_HOST }],
  [
    "the server's own certificate as the CA",
    home((site) => ({ cluster: { 'certificate-authority-data': base64(site.serving.cert) } })),
    {},
  ],
  ["the system's authorities", home({ cluster: NO_CA }, (site) => ({ env: { SSL_CERT_FILE: site.ca.certFile } })), {}],
  ['a context without a user', home({ context: { user: '' } }, { flags: { token: 'flag' } }), bearer('flag')],
];

const CREDENTIALS = [
  [
    'tokenFile with a final newline',
    home((site) => ({ user: { tokenFile: site.write('token', 'filed\n') } })),
    bearer('filed'),
  ],
  [
    'tokenFile and a token',
    home((site) => ({ user: { token: 'old', tokenFile: site.write('token', 'filed') } })),
    bearer('filed'),
  ],
  ['a client certificate', home((site) => ({ user: certificateOf(site.alice) })), { client: 'alice', ...ANONYMOUS }],
  ['the oidc provider', home({ user: oidcUser(FRESH_JWT) }), bearer(FRESH_JWT)],
  [
    'impersonation in the file',
    home({
      user: {
        token: 'main-token',
        as: 'zoë',
        'as-uid': '7',
        'as-groups': ['a', 'b'],
        'as-user-extra': { 'x.io/scope': ['r', 'w'] },
      },
    }),
    {
      'impersonate-user': Buffer.from('zoë').toString('latin1'),
      'impersonate-uid': '7',
      'impersonate-group': 'a, b',
      'impersonate-extra-x.io%2fscope': 'r, w',
    },
  ],
  [
    'impersonation by flags',
    home(
      { user: { token: 'main-token', as: 'ann', 'as-groups': ['a'] } },
      { flags: { as: 'bo', 'as-uid': '8', 'as-group': ['c', 'd'] } },
    ),
    { 'impersonate-user': 'bo', 'impersonate-uid': '8', 'impersonate-group': 'c, d' },
  ],
];

const execUser = (status, settings?, rest?) => (site) => ({ user: { exec: site.plugin(status, settings), ...rest } });

const printing = (text) => `echo '${text}'; exit`;

const EXEC_PLUGINS = [
  ['a plugin without an expiry, run once', home(execUser({ token: 't$RUN' })), { ...bearer('t1'), ...ONE_RUN }],
  [
    'a v1beta1 plugin with arguments and variables',
    home(
      execUser(
        { token: '$1-$REGION', expirationTimestamp: '2099-01-01T00:00:00Z' },
        {
          apiVersion: `${EXEC_V1}beta1`,
          interactiveMode: undefined,
          args: ['a b'],
          env: [{ name: 'REGION', value: 'eu' }],
        },
      ),
    ),
    { ...bearer('a b-eu'), ...ONE_RUN },
  ],
  [
    'a plugin at a relative path',
    home(execUser({ token: 't' }, { command: 'bin/login' })),
    { ...bearer('t'), ...ONE_RUN },
  ],
  [
    'a plugin on PATH',
    home(execUser({ token: 't' }, { command: 'login' }), (site) => ({
      env: { PATH: `${site.home}/.kube/bin${delimiter}${process.env.PATH}` },
    })),
    { ...bearer('t'), ...ONE_RUN },
  ],
  [
    'a plugin that gives a certificate',
    home((site) => execUser({ clientCertificateData: site.bob.cert, clientKeyData: site.bob.key })(site)),
    { client: 'bob', ...ANONYMOUS, ...ONE_RUN },
  ],
  [
    'a plugin that reads stdin',
    home(execUser({ token: 't' }, { script: 'cat >/dev/null' })),
    { ...bearer('t'), ...ONE_RUN },
  ],
  [
    'a plugin that prints YAML',
    home(
      execUser(
        {},
        {
          script: printing(
            `apiVersion: ${EXEC_V1}\nkind: ExecCredential\nstatus:\n  token: t\n  expirationTimestamp: 2099-01-01T00:00:00Z`,
          ),
        },
      ),
    ),
    { ...bearer('t'), ...ONE_RUN },
  ],
  [
    'a plugin that prints JSON with tabs',
    home(
      execUser(
        {},
        {
          script: printing(
            JSON.stringify({ apiVersion: EXEC_V1, kind: 'ExecCredential', status: { token: 't' } }, null, '\t'),
          ),
        },
      ),
    ),
    { ...bearer('t'), ...ONE_RUN },
  ],
  ['a plugin and a token', home(execUser({ token: 't' }, {}, { token: 'static' })), bearer('static')],
  [
    'a plugin that asks about the cluster',
    home((site) => ({
      ...execUser({ token: 't' }, { provideClusterInfo: true })(site),
      cluster: { extensions: [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'a' } }] },
    })),
    (site) => {
      const cluster = {
        server: site.servers.main.url,
        'certificate-authority-data': base64(site.ca.cert),
        config: { audience: 'a' },
      };
      return { ...bearer('t'), pluginRuns: [{ cluster, interactive: false }] };
    },
  ],
];

const PROXIES = [
  [
    'proxy-url with HTTPS',
    home((site) => ({
      cluster: { server: hidden(site.servers.main), 'proxy-url': `https://127.0.0.1:${site.proxies.https.port}` },
    })),
    THROUGH_PROXY,
  ],
  [
    'proxy-url, to an IP address',
    home((site) => ({ cluster: { 'proxy-url': proxyUrl(site, 'ann:p%40w@') } })),
    { proxied: 'ann:p@w@127.0.0.1' },
  ],
  [
    'proxy-url with SOCKS5',
    home((site) => ({
      cluster: { server: hidden(site.servers.main), 'proxy-url': `socks5://127.0.0.1:${site.proxies.socks.port}` },
    })),
    THROUGH_PROXY,
  ],
  [
    'proxy-url before HTTPS_PROXY',
    home(
      (site) => ({ cluster: { server: hidden(site.servers.main), 'proxy-url': proxyUrl(site) } }),
      (site) => ({ env: { HTTPS_PROXY: proxyUrl(site, 'stranger:x@') } }),
    ),
    THROUGH_PROXY,
  ],
  [
    'HTTPS_PROXY',
    home(
      (site) => ({ cluster: { server: hidden(site.servers.main) } }),
      (site) => ({ env: { HTTPS_PROXY: proxyUrl(site), NO_PROXY: 'elsewhere.test' } }),
    ),
    THROUGH_PROXY,
  ],
  [
    'http_proxy without a scheme',
    home(
      (site) => ({ cluster: { ...NO_CA, server: hidden(site.servers.plain) } }),
      (site) => ({ env: { http_proxy: `127.0.0.1:${site.proxies.http.port}` } }),
    ),
    { server: 'plain', proxied: HIDDEN_HOST, ...ANONYMOUS },
  ],
  ['HTTPS_PROXY and a server on loopback', home({}, (site) => ({ env: { HTTPS_PROXY: proxyUrl(site) } })), {}],
];

/** Rows of a title, a set-up that returns `{ flags, env }`, and how the request differs from the usual one. */
export const WORKING = [...MERGING, ...FLAGS, ...SERVERS, ...CREDENTIALS, ...EXEC_PLUGINS, ...PROXIES];

/** Stands for a credential. No message may hold it. */
export const SECRET = 'hunter2secret';

function rejectingAll(site) {
  site.servers.main.handle = (request, response) =>
    request.headers.authorization ? sendStatus(response, 401, { message: SECRET }) : emptyCluster(request, response);
  site.setUp({ user: { token: SECRET } });
}

/** Rows of a title, a set-up in which neither may list pods, and what the plugin says. */
export const FAILING = [
  [
    'a missing --kubeconfig',
    home({}, { flags: { kubeconfig: '/no/such/file' } }),
    /kubeconfig \/no\/such\/file: it does not exist/,
  ],
  [
    'broken YAML',
    files(() => [`users:\n- name: a\n  user: {token: ${SECRET}\n  x: [\n`]),
    /config is not valid YAML at line \d/,
  ],
  [
    'a token that YAML takes for an alias',
    files(() => [`users:\n- user:\n    token: *${SECRET}\n`]),
    /not valid YAML at line 3/,
  ],
  [
    'a value of the wrong type',
    home({ user: { 'as-groups': SECRET } }),
    /wrong type of value at users\.0\.user\.as-groups/,
  ],
  [
    'one name twice in a file',
    home({
      users: [
        { name: 'main', user: { token: 'a' } },
        { name: 'main', user: { token: 'b' } },
      ],
    }),
    /two users named "main"/,
  ],
  ['an unknown --context', home({}, { flags: { context: 'mian' } }), /no context "mian"\.\nDid you mean main\?/],
  [
    'an unknown current-context',
    home({ 'current-context': 'production' }),
    /no context "production"\.\n.*get-contexts/,
  ],
  ['an unknown --cluster', home({}, { flags: { cluster: 'production' } }), /no cluster "production"/],
  ['an unknown --user', home({}, { flags: { user: 'production' } }), /no user "production"/],
  ['a missing token file', home({ user: { tokenFile: 'gone' } }), /token file .*gone: it does not exist/],
  ['a token of two lines', home({ user: { token: `${SECRET}\n${SECRET}` } }), /line break/],
  [
    'a token and a username',
    home({ user: { token: SECRET, username: 'ann', password: SECRET } }),
    /Both a token and a username/,
  ],
  [
    'a certificate without a key',
    home((site) => ({ user: { 'client-certificate': site.alice.certFile } })),
    /has no key/,
  ],
  [
    "another certificate's key",
    home((site) => ({ user: certificateOf({ cert: site.alice.cert, key: site.bob.key }) })),
    /belong together/,
  ],
  [
    'a CA and no checks',
    home({ cluster: { 'insecure-skip-tls-verify': true } }),
    /Both a certificate authority and insecure/,
  ],
  [
    'another authority',
    home((site) => ({ cluster: { 'certificate-authority-data': base64(site.otherCa.cert) } })),
    /Cannot reach https:.*\(context main\).*certificate.*\n.*certificate authority/,
  ],
  [
    'a wrong tls-server-name',
    home({}, { flags: { 'tls-server-name': 'wrong.test' } }),
    /wrong\.test.*\n.*--tls-server-name/,
  ],
  [
    'HTTPS to a plain port',
    home((site) => ({ cluster: { server: `https://ann:${SECRET}@127.0.0.1:${site.servers.plain.port}` } })),
    /TLS handshake failed.*\n.*speaks HTTPS/,
  ],
  ['an address that is no URL', home({ cluster: { server: `https://ann:${SECRET}@[` } }), /not an http or https URL/],
  [
    'a proxy that refuses',
    home((site) => ({ cluster: { 'proxy-url': proxyUrl(site, `stranger:${SECRET}@`) } })),
    /through the proxy 127.*: the proxy answered 403/,
  ],
  [
    'an unknown kind of proxy',
    home({ cluster: { 'proxy-url': `ftp://ann:${SECRET}@127.0.0.1` } }),
    /proxy-url is not an http, https or socks5 URL/,
  ],
  ['a group without a user', home({}, { flags: { 'as-group': ['a'] } }), /Pass --as too/],
  [
    'a dropped auth provider',
    home({ user: { 'auth-provider': { name: 'gcp', config: { 'access-token': SECRET } } } }),
    /"gcp" auth provider.*\n.*exec plugin/,
  ],
  [
    'a missing plugin',
    home(execUser({}, { command: 'no-such-login', installHint: 'Get it from IT.\n' })),
    /no-such-login is not installed\.\nGet it from IT\.$/,
  ],
  ['a plugin that fails', home(execUser({}, { script: `echo ${SECRET}; exit 7` })), /failed with exit code 7/],
  ['a plugin that prints no JSON', home(execUser({}, { script: `echo ${SECRET}` })), /printed no .* ExecCredential/],
  ['a plugin that gives nothing', home(execUser({})), /with a token or a certificate/],
  [
    'a plugin of a dropped version',
    home(execUser({ token: SECRET }, { apiVersion: `${EXEC_V1}alpha1` })),
    /needs a command, and the apiVersion/,
  ],
  ['a rejected token', rejectingAll, /\(context main\) rejected the credentials.*expired\.\nLog in/],
];
