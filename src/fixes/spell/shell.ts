import { join } from 'shlex';
import type { KubectlCall } from '../../model/proposal.js';

export interface Spelling {
  /** The flags that pick the cluster and identity, such as `--context`. Never a credential. */
  connectionArgs: readonly string[];
  /** The context that the user gave, unless another flag picks the cluster. */
  context?: string;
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
