// What the table of providers tells of a node, a label or an autoscaler's group.
import { own, unique, uniqueBy } from '../model/collections.js';
import type { Labels } from '../model/kube/index.js';
import { nodeGroupsOf, type AutoscalerNodeGroup } from '../model/node-groups.js';
import type { Snapshot } from '../model/snapshot.js';
import { literally, PROVIDERS, type PoolSite, type Provider, type ProviderFacts } from './providers.js';

export interface Pool {
  provider: Provider;
  name: string;
}

const ROWS = Object.entries(PROVIDERS) as [Provider, ProviderFacts][];

export function poolOf(site: PoolSite): Pool | undefined {
  for (const [provider, { labels, nameFrom, only }] of ROWS) {
    const name = nameFrom?.(site) ?? labels?.map((key) => own(site.metadata.labels, key)).find(Boolean);
    if (name && (only?.(site) ?? true)) return { provider, name };
  }
  return undefined;
}

const POOL_KEYS = new Set(ROWS.flatMap(([, { labels = [] }]) => labels));

/** Whether a provider names its node pools with this label. */
export const isPoolKey = (key: string): boolean => POOL_KEYS.has(key);

export const mayNamePool = (key: string): boolean => isPoolKey(key) || /(pool|group)$/i.test(key);

/** Prefixes under which Kubernetes, a cloud or a hardware agent reports what a node is. */
const REPORTING_DOMAINS =
  /(^|\.)(kubernetes\.io|k8s\.io|k8s\.aws|amazonaws\.com|aws\.com|eksctl\.io|google\.com|gke\.io|azure\.com|karpenter\.sh|digitalocean\.com|linode\.com|hetzner\.cloud|oraclecloud\.com|scaleway\.com|alibabacloud\.com|openshift\.io|nvidia\.com|amd\.com|intel\.com)$/;

/** Whether a label states a fact about the machine, which no fix may make up. Drivers' topology keys do too. */
export function statesAFact(key: string): boolean {
  const domain = key.includes('/') ? key.slice(0, key.indexOf('/')) : '';
  return (
    isPoolKey(key) ||
    REPORTING_DOMAINS.test(domain) ||
    /(^|\.)(topology|csi)\./.test(domain) ||
    /(^|[/._-])(zone|region|rack|datacenter|arch|os|hostname|nodename|instance-?type)$/i.test(key)
  );
}

/** The pools that a group may belong to. Of `web` and `big-web`, a name that holds both is the longer one's. */
function claimsOn({ name: group }: AutoscalerNodeGroup, patterns: readonly { pool: string; pattern: RegExp }[]) {
  const claims = patterns.flatMap(({ pool, pattern }) => {
    const match = pattern.exec(group);
    return match ? { pool, stem: match[1] ?? group } : [];
  });
  return claims.filter(
    ({ pool }) => !claims.some((other) => other.pool.length > pool.length && group.includes(other.pool)),
  );
}

const groupPattern = ({ provider }: Pool, pool: string, site: PoolSite): string =>
  PROVIDERS[provider].group?.(pool, site) ?? '';

/**
 * The Cluster Autoscaler's groups of each pool, by its name. Unless `isKnown`, they are only those that may be its:
 * several fit, or one bears its name in a form that is not its provider's. `selector` may name a pool without nodes.
 */
export function groupsByPool(
  snapshot: Snapshot,
  selector?: Labels,
): Map<string, { groups: AutoscalerNodeGroup[]; isKnown: boolean }> {
  const all = nodeGroupsOf(snapshot);
  const marked = all.length > 0 ? [...snapshot.nodes.map(({ node }) => node.metadata), { labels: selector }] : [];
  const patterns = uniqueBy(
    marked.flatMap((metadata) => {
      const pool = poolOf({ metadata });
      return pool ? { ...pool, site: { metadata, context: snapshot.facts.context } } : [];
    }),
    ({ name }) => name,
  ).map(({ site, ...pool }) => ({
    pool: pool.name,
    pattern: new RegExp(`^(?:${literally(pool.name)}|${groupPattern(pool, literally(pool.name), site)})$`),
    ofAnyPool: new RegExp(`^(?:${groupPattern(pool, '.+', { metadata: {} })})$`),
  }));
  const claimed = all.map((group) => ({ group, claims: claimsOn(group, patterns) }));
  return new Map(
    patterns.map(({ pool, ofAnyPool }) => {
      const fitting = claimed.filter(({ claims }) => claims.some((claim) => claim.pool === pool));
      const readings = unique(fitting.flatMap(({ claims }) => claims.map((claim) => `${claim.pool} ${claim.stem}`)));
      const alike = claimed.filter(
        ({ group: { name }, claims }) =>
          claims.length === 0 && !ofAnyPool.test(name) && `-${name.replace(/[/.]/g, '-')}-`.includes(`-${pool}-`),
      );
      const groups = (fitting.length > 0 ? fitting : alike).map(({ group }) => group);
      return [pool, { groups, isKnown: groups.length === 0 || readings.length === 1 }];
    }),
  );
}
