import type { ConnectionFlags } from '../diagnose/query.js';

/** The flags that pick the cluster or the identity, and so belong in a fix's commands. Never a token or a password. */
const PASSED_ON = [
  'kubeconfig',
  'context',
  'cluster',
  'user',
  'kuberc',
  'server',
  'proxy-url',
  'certificate-authority',
  'client-certificate',
  'client-key',
  'insecure-skip-tls-verify',
  'tls-server-name',
  'as',
  'as-uid',
  'as-group',
  'as-user-extra',
] as const;

const withoutPassword = (url: string): string => url.replace(/^([a-z]+:\/\/)?[^/]*@/i, '$1');

export function connectionArgs(flags: ConnectionFlags): string[] {
  return PASSED_ON.flatMap((name) =>
    [flags[name]].flat().flatMap((value) => {
      if (value === undefined || value === '') return [];
      if (typeof value === 'boolean') return `--${name}=${String(value)}`;
      return [`--${name}`, name === 'server' || name === 'proxy-url' ? withoutPassword(value) : value];
    }),
  );
}
