import { Flags, type Interfaces, CommandHelp, type Command } from '@oclif/core';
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

export const SUMMARY = 'Say why a pod is Pending, and what would fix it. It only reads.';
export const USAGE = 'why-pending [POD | TYPE/NAME]... [flags]';
export const DESCRIPTION = [
  'With no name, everything that is stuck in the namespace, by cause.',
  "TYPE is pod, deploy, sts, ds, rs, rc, job, cronjob or an operator's kind.",
];

const BEFORE_FLAGS = `${SUMMARY}

USAGE
  kubectl ${USAGE}

  ${DESCRIPTION.join('\n  ')}

EXAMPLES
  kubectl why-pending pg-0 -n data                one pod
  kubectl why-pending -A                          the whole cluster, by cause
  kubectl why-pending deploy/web --node gpu-1     why not on that node?
  kubectl why-pending deploy/web -w --timeout 5m  wait until its pods start
  helm template . | kubectl why-pending -f -      would this release start?
  kubectl why-pending --drain pool=old            is this drain safe?
  kubectl why-pending --audit -A                  what would not come back?
  kubectl why-pending web-0 --save ticket.json    keep the evidence
  kubectl why-pending --from ticket.json          the same answer, offline`;

const EXIT_CODES = `EXIT CODES
  0  nothing is stuck
  1  a pod is stuck or would be, a drain or audit is unsafe, or time ran out
  2  the command line is wrong
  3  could not tell: not found, not readable, or no certain answer`;

export function helpText(config: Interfaces.Config, width: number): string {
  const command = { id: '', aliases: [], args: {}, flags: FLAGS } as unknown as Command.Loadable;
  const options = { maxWidth: width, sections: ['flags'], flagSortOrder: 'none' as const, stripAnsi: true };
  const flags = new CommandHelp(command, config, options).generate();
  return `${[BEFORE_FLAGS, flags, EXIT_CODES].join('\n\n')}\n`;
}
