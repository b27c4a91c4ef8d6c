import { KINDS } from '../src/model/kinds.js';

/** etcd takes at most 128 writes in a transaction. */
const BATCH = 100;

const encode = (bytes) => Buffer.from(bytes, 'latin1').toString('base64');

async function callEtcd({ etcd }, method, request) {
  const response = await fetch(`${etcd}/v3/kv/${method}`, { method: 'POST', body: JSON.stringify(request) });
  if (!response.ok) throw new Error(`etcd refused a ${method}: ${await response.text()}`);
  return response.json();
}

/**
 * Creates `make(traits)` for each of `allTraits`, far faster than the API server would. The first goes through it,
 * and so gains its defaults and managed fields. The rest are copies of its stored bytes with the traits swapped.
 */
export async function stamp(cluster, make, allTraits) {
  const [first] = allTraits;
  const manifest = make(first);
  const [created] = await cluster.create(manifest);
  const { namespace, name } = created.metadata;
  const key = `/registry/${KINDS[created.kind].resource}/${namespace}/${name}`;
  const { kvs } = await callEtcd(cluster, 'range', { key: encode(key) });
  let stored = Buffer.from(kvs[0].value, 'base64').toString('latin1');

  // The server chose these uids; the copies need ones that their traits foretell.
  stored = stored.replaceAll(created.metadata.uid, manifest.metadata.uid);
  created.metadata.ownerReferences?.forEach(({ uid }, index) => {
    stored = stored.replaceAll(uid, manifest.metadata.ownerReferences[index].uid);
  });

  const traitByValue = new Map(Object.entries(first).map(([trait, value]) => [value, trait]));
  const values = new RegExp([...traitByValue.keys()].join('|'), 'g');
  const swap = (bytes, traits) => encode(bytes.replace(values, (value) => traits[traitByValue.get(value)]));
  const put = (traits) => ({ requestPut: { key: swap(key, traits), value: swap(stored, traits) } });
  for (let start = 0; start < allTraits.length; start += BATCH) {
    await callEtcd(cluster, 'txn', { success: allTraits.slice(start, start + BATCH).map(put) });
  }
}
