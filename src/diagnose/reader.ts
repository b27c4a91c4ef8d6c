import type { Source } from '../cluster/source.js';
import { groupBy, uniqueBy } from '../model/collections.js';
import type { CustomNeed } from '../model/custom-resources.js';
import { covers, needKey, type Need, type Snapshot } from '../model/snapshot.js';
import { analyse, type AnalysisHooks } from './query.js';

/** Beyond this many requests of one sort, one wider request is kinder to the server. */
const MOST_NARROW_READS = 4;

/** Nodes and the whole cluster's pods take nearly all of a run's time. */
const isSlow = ({ kind, namespace, name }: Need): boolean => (kind === 'Pod' || kind === 'Node') && !namespace && !name;

function merge(needs: readonly Need[], wider: (need: Need) => Need): Need[] {
  // A wider list of pods would hold less of each, and one of ConfigMaps their data.
  const widened = (need: Need): Need => (need.kind === 'Pod' || need.kind === 'ConfigMap' ? need : wider(need));
  return [...groupBy(needs, (need) => needKey(widened(need))).values()].flatMap((narrow) =>
    narrow.length > MOST_NARROW_READS ? [widened(narrow[0])] : narrow,
  );
}

/** Few requests that cover the needs: by namespace in place of many names, cluster-wide in place of many namespaces. */
export function widen(needs: readonly Need[]): Need[] {
  const byNamespace = merge(uniqueBy(needs, needKey), ({ kind, namespace }) => ({ kind, namespace }));
  const merged = merge(byNamespace, ({ kind }) => ({ kind }));
  return merged.filter((need) => need.kind === 'Pod' || !merged.some((other) => other !== need && covers(other, need)));
}

/** Asks a source for each thing once, in as few rounds as the needs allow. */
export class Reader {
  private readonly asked = new Set<string>();

  constructor(
    readonly source: Source,
    private readonly hooks: AnalysisHooks = {},
  ) {}

  /** Reads until the needs hold nothing new. Small reads, and then custom resources, go on beside the slow ones. */
  async readAll(
    needsOf: (snapshot: Snapshot) => readonly Need[],
    customNeedsOf: (snapshot: Snapshot) => readonly CustomNeed[] = () => [],
  ): Promise<Snapshot> {
    const slow: Promise<void>[] = [];
    for (;;) {
      const [snapshot, fresh] = await analyse(this.hooks, undefined, () => {
        const current = this.source.snapshot();
        return [current, this.takeFresh(needsOf(current), needKey)] as const;
      });
      if (fresh.some(isSlow)) slow.push(this.source.read(fresh.filter(isSlow)));
      // A failure is thrown where it is awaited, unless a small read has failed first.
      void Promise.allSettled(slow);
      const small = fresh.filter((need) => !isSlow(need));
      const custom = small.length > 0 ? [] : this.takeFresh(customNeedsOf(snapshot), (need) => JSON.stringify(need));
      if (small.length > 0) await this.readWidely(small);
      else if (custom.length > 0) await Promise.all(custom.map(async (need) => this.source.readCustom?.(need)));
      else if (slow.length > 0) await Promise.all(slow.splice(0));
      else return snapshot;
    }
  }

  private takeFresh<T>(needs: readonly T[], keyOf: (need: T) => string): T[] {
    return needs.filter((need) => {
      const key = keyOf(need);
      return !this.asked.has(key) && this.asked.add(key);
    });
  }

  private async readWidely(needs: readonly Need[]): Promise<void> {
    const wide = widen(needs);
    await this.source.read(wide);
    const clusterWide = wide.filter((need) => !need.namespace && !this.asked.has(needKey(need)));
    if (clusterWide.length === 0) return;
    // Whoever may not read the whole cluster may still read each namespace.
    const snapshot = this.source.snapshot();
    const denied = new Set(clusterWide.filter((need) => !snapshot.hasRead(need)).map((need) => need.kind));
    const again = needs.filter((need) => denied.has(need.kind) && need.namespace);
    await this.source.read([...groupBy(again, (need) => need.namespace).values()].flatMap(widen));
  }
}
