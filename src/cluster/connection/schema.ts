import * as v from 'valibot';

/** kubectl reads null and the empty string as "not set". */
const text = v.pipe(
  v.nullish(v.string()),
  v.transform((value) => (value === '' || value === null ? undefined : value)),
);
const optionalText = v.optional(text);
const flag = v.nullish(v.boolean());
const texts = v.nullish(v.array(v.string()));

const cluster = v.object({
  server: optionalText,
  'certificate-authority': optionalText,
  'certificate-authority-data': optionalText,
  'insecure-skip-tls-verify': flag,
  'tls-server-name': optionalText,
  'proxy-url': optionalText,
  'disable-compression': flag,
  extensions: v.nullish(v.array(v.object({ name: optionalText, extension: v.optional(v.unknown()) }))),
});

const exec = v.object({
  apiVersion: optionalText,
  command: optionalText,
  args: texts,
  env: v.nullish(v.array(v.object({ name: v.string(), value: optionalText }))),
  installHint: optionalText,
  interactiveMode: optionalText,
  provideClusterInfo: flag,
});

const user = v.object({
  token: optionalText,
  tokenFile: optionalText,
  username: optionalText,
  password: optionalText,
  'client-certificate': optionalText,
  'client-certificate-data': optionalText,
  'client-key': optionalText,
  'client-key-data': optionalText,
  as: optionalText,
  'as-uid': optionalText,
  'as-groups': texts,
  'as-user-extra': v.nullish(v.record(v.string(), v.array(v.string()))),
  exec: v.nullish(exec),
  'auth-provider': v.nullish(
    v.object({ name: optionalText, config: v.nullish(v.object({ 'id-token': optionalText })) }),
  ),
});

const context = v.object({ cluster: optionalText, user: optionalText, namespace: optionalText });

const name = v.nullish(v.string(), '');

export const KUBECONFIG_FILE = v.object({
  'current-context': optionalText,
  clusters: v.nullish(v.array(v.object({ name, cluster: v.nullish(cluster, {}) })), []),
  users: v.nullish(v.array(v.object({ name, user: v.nullish(user, {}) })), []),
  contexts: v.nullish(v.array(v.object({ name, context: v.nullish(context, {}) })), []),
});

export const KUBERC_POLICY = v.object({
  credentialPluginPolicy: optionalText,
  // `name` is the older spelling of `command`.
  credentialPluginAllowlist: v.nullish(v.array(v.object({ command: optionalText, name: optionalText }))),
});

/** What an exec plugin prints. */
export const EXEC_CREDENTIAL = v.object({
  apiVersion: v.string(),
  status: v.object({
    token: optionalText,
    clientCertificateData: optionalText,
    clientKeyData: optionalText,
    // YAML reads an unquoted time as a date.
    expirationTimestamp: v.optional(v.union([text, v.date()])),
  }),
});

export type ClusterEntry = v.InferOutput<typeof cluster>;
export type UserEntry = v.InferOutput<typeof user>;
export type ContextEntry = v.InferOutput<typeof context>;
export type ExecEntry = v.InferOutput<typeof exec>;
