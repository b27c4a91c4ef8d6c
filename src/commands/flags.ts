import { Flags, type Interfaces } from '@oclif/core';
import { FORMATS } from '../render/formats.js';

const helpGroup = 'connection';

const connectionFlag = (helpValue: string, summary: string) => Flags.string({ helpGroup, helpValue, summary });

const repeatable = (helpValue: string, summary: string, more?: { char?: 'f' | 'k'; helpGroup?: string }) =>
  Flags.string({ helpValue, summary, multiple: true, multipleNonGreedy: true, ...more });

export const FLAGS = {
  namespace: Flags.string({ char: 'n', helpValue: 'NAME', summary: "Namespace, if not the context's." }),
  'all-namespaces': Flags.boolean({ char: 'A', summary: 'The whole cluster, not one namespace.' }),
  selector: Flags.string({ char: 'l', helpValue: 'SELECTOR', summary: 'Only pods with these labels.' }),
  node: Flags.string({ helpValue: 'NAME', summary: 'Also answer: why not on this node?' }),
  drain: repeatable('NODES', 'Is draining this node or selector safe?'),
  audit: Flags.boolean({ summary: 'What would not survive a restart or lost node?' }),
  filename: repeatable('FILE', 'Would these manifests start? - is stdin.', { char: 'f' }),
  kustomize: repeatable('PATH', 'The same, for what kubectl kustomize builds.', { char: 'k' }),
  'allow-unchecked': Flags.boolean({ summary: 'Exit 0 if all that could be checked is fine.' }),
  from: repeatable('PATH', 'Answer from a dump or pasted text. - is stdin.'),
  save: Flags.string({ helpValue: 'FILE', summary: 'Write what was read, for --from or a ticket.' }),
  'no-logs': Flags.boolean({ summary: "Read no container's log." }),
  watch: Flags.boolean({ char: 'w', summary: 'Print each change until the pods have started.' }),
  timeout: Flags.string({ helpValue: 'DURATION', summary: 'With --watch, exit 1 after this long, such as 5m.' }),
  output: Flags.option({ options: FORMATS })({
    char: 'o',
    helpValue: 'FORMAT',
    summary: 'text, wide, json, yaml or markdown.',
  }),
  'omit-nodes': Flags.boolean({ summary: 'Leave the lists of nodes out of JSON and YAML.' }),
  mcp: Flags.boolean({ summary: 'Serve the Model Context Protocol on stdio.' }),
  verbose: Flags.boolean({ char: 'v', summary: 'Log each request on stderr. Takes -v=6 too.' }),
  help: Flags.boolean({ char: 'h', summary: 'Show this help.' }),
  version: Flags.boolean({ summary: 'Show the version.' }),

  server: Flags.string({ char: 's', helpGroup, helpValue: 'URL', summary: "The API server's address." }),
  kubeconfig: connectionFlag('FILE', 'The kubeconfig file to use.'),
  context: connectionFlag('NAME', 'The kubeconfig context to use.'),
  cluster: connectionFlag('NAME', 'The kubeconfig cluster to use.'),
  user: connectionFlag('NAME', 'The kubeconfig user to use.'),
  kuberc: connectionFlag('FILE', 'Says which credential plugins may run.'),
  token: connectionFlag('TOKEN', 'Bearer token.'),
  username: connectionFlag('NAME', 'User for basic authentication.'),
  password: connectionFlag('PASSWORD', 'Password for basic authentication.'),
  'certificate-authority': connectionFlag('FILE', "CA of the server's certificate."),
  'client-certificate': connectionFlag('FILE', 'Client certificate.'),
  'client-key': connectionFlag('FILE', "The client certificate's key."),
  'insecure-skip-tls-verify': Flags.boolean({
    helpGroup,
    allowNo: true,
    helpLabel: '    --insecure-skip-tls-verify',
    summary: "Do not check the server's certificate.",
  }),
  'tls-server-name': connectionFlag('NAME', 'Name to expect in that certificate.'),
  'proxy-url': connectionFlag('URL', 'HTTP, HTTPS or SOCKS5 proxy to the server.'),
  'request-timeout': connectionFlag('DURATION', 'Limit for one request; 0 for none.'),
  'disable-compression': Flags.boolean({ helpGroup, summary: 'Do not ask for gzip.' }),
  as: connectionFlag('USER', 'User to impersonate.'),
  'as-uid': connectionFlag('UID', 'UID to impersonate.'),
  'as-group': repeatable('GROUP', 'Group to impersonate.', { helpGroup }),
  'as-user-extra': repeatable('KEY=VALUE', 'Extra user field to impersonate.', { helpGroup }),
  // kubectl wrappers pass this to every command. Nothing is cached here.
  'cache-dir': Flags.string({ hidden: true }),
};

export type FlagName = keyof typeof FLAGS;
export type ParsedFlags = Interfaces.InferredFlags<typeof FLAGS>;

export const FLAG_NAMES = Object.keys(FLAGS) as FlagName[];

/** The flag that `--name` or `-n` stands for. */
export const flagSpelled = (word: string): FlagName | undefined =>
  FLAG_NAMES.find((name) => word === `--${name}` || word === `-${FLAGS[name].char ?? `-${name}`}`);
