import { join } from 'shlex';
import type { KubectlCall } from '../../explain/finding.js';

export interface Spelling {
  /** The flags by which the user picked the cluster and identity, such as `--context`. Never a credential. */
  connectionArgs: readonly string[];
}

/** Several calls make a pipeline. */
export function spell(calls: readonly KubectlCall[], { connectionArgs }: Spelling): string {
  const words = ({ namespace, args }: KubectlCall): string[] => [
    'kubectl',
    ...connectionArgs,
    ...(namespace === undefined ? [] : ['-n', namespace]),
    ...args,
  ];
  return calls.map((call) => join(words(call))).join(' | ');
}
