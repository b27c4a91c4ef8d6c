import { ownedBy } from './builders.js';

/** An operator's object in namespace `shop`. `type` is `Kind.group`. */
export function custom(type, name, { owner, ...rest } = {}) {
  const [kind, ...group] = type.split('.');
  const metadata = { name, namespace: 'shop', uid: `uid-${kind}-${name}`, ...(owner && ownedBy(owner)) };
  return { apiVersion: `${group.join('.')}/v1`, kind, metadata, ...rest };
}
