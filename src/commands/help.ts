// What `--help` prints.
import { type Interfaces, CommandHelp, type Command } from '@oclif/core';
import { FLAGS } from './flags.js';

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
