import type { OutgoingHttpHeaders } from 'node:http';
import { Failure } from '../../model/failure.js';
import type { UserEntry } from './schema.js';

/** Node writes headers as Latin-1, and the server reads them as UTF-8. */
const asBytes = (value: string): string => Buffer.from(value).toString('latin1');

const escapeKey = (key: string): string => encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');

export function impersonationHeaders(user: UserEntry): OutgoingHttpHeaders {
  const details: [string, string[]][] = [
    ['Impersonate-Uid', user['as-uid'] === undefined ? [] : [user['as-uid']]],
    ['Impersonate-Group', user['as-groups'] ?? []],
    ...Object.entries(user['as-user-extra'] ?? {}).map(([key, values]): [string, string[]] => [
      `Impersonate-Extra-${escapeKey(key)}`,
      values,
    ]),
  ];
  const set = details.filter(([, values]) => values.length > 0);
  if (user.as === undefined) {
    if (set.length === 0) return {};
    throw new Failure('A group, a uid or extra fields cannot be impersonated without a user.', 'Pass --as too.');
  }
  return {
    'Impersonate-User': asBytes(user.as),
    ...Object.fromEntries(set.map(([name, values]) => [name, values.map(asBytes)])),
  };
}
