import { groupBy } from '../../model/collections.js';
import { UsageFailure } from '../../model/failure.js';
import type { ConnectionFlags } from './flags.js';
import type { ClusterEntry, UserEntry } from './schema.js';

/** A flag that is given replaces the file's setting, and the settings that would contradict it. */
export function overrideCluster(fromFile: ClusterEntry, flags: ConnectionFlags): ClusterEntry {
  const cluster = { ...fromFile };
  if (flags.server) cluster.server = flags.server;
  if (flags.server || flags['tls-server-name']) cluster['tls-server-name'] = flags['tls-server-name'];
  if (flags['certificate-authority'] || flags['insecure-skip-tls-verify']) {
    cluster['certificate-authority'] = flags['certificate-authority'];
    cluster['certificate-authority-data'] = undefined;
    cluster['insecure-skip-tls-verify'] = flags['insecure-skip-tls-verify'];
  }
  if (flags['proxy-url']) cluster['proxy-url'] = flags['proxy-url'];
  if (flags['disable-compression']) cluster['disable-compression'] = true;
  return cluster;
}

export function overrideUser(fromFile: UserEntry, flags: ConnectionFlags): UserEntry {
  const user = { ...fromFile };
  for (const key of ['token', 'username', 'password', 'as', 'as-uid'] as const) if (flags[key]) user[key] = flags[key];
  if (flags.token) user.tokenFile = undefined;
  for (const key of ['client-certificate', 'client-key'] as const) {
    if (!flags[key]) continue;
    user[key] = flags[key];
    user[`${key}-data`] = undefined;
  }
  if (flags['as-group']?.length) user['as-groups'] = [...flags['as-group']];
  if (flags['as-user-extra']?.length) user['as-user-extra'] = parseExtras(flags['as-user-extra']);
  return user;
}

function parseExtras(pairs: readonly string[]): Record<string, string[]> {
  if (pairs.some((pair) => pair.indexOf('=') < 1)) throw new UsageFailure('--as-user-extra takes key=value.');
  const byKey = groupBy(pairs, (pair) => pair.slice(0, pair.indexOf('=')));
  return Object.fromEntries([...byKey].map(([key, group]) => [key, group.map((pair) => pair.slice(key.length + 1))]));
}
