const MAX_QUESTIONS = 256;

/**
 * `memoize` for a function that is made anew for each pod. Functions given the same `question` share their results,
 * so it must hold, as JSON, everything that `compute` depends on besides its argument.
 */
export function questionCache<K extends object, V>(): (question: unknown, compute: (key: K) => V) => (key: K) => V {
  const caches = new Map<string, WeakMap<K, V>>();
  return (question, compute) => {
    const id = JSON.stringify(question);
    const cache = caches.get(id) ?? new WeakMap<K, V>();
    if (caches.size >= MAX_QUESTIONS) caches.clear();
    caches.set(id, cache);
    return (key) => {
      let value = cache.get(key);
      if (value === undefined) cache.set(key, (value = compute(key)));
      return value;
    };
  };
}
