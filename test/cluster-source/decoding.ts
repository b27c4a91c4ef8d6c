export async function* chunksOf(bytes, size = Infinity) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

/** Runs `decodeList` or `decodeJsonList` on bytes that arrive `size` at a time. */
export async function decodeAll(decode, kind, bytes, { detail = 'whole', size = Infinity } = {}) {
  const objects = [];
  const meta = await decode(kind, chunksOf(Buffer.from(bytes), size), detail, (object) => objects.push(object));
  return { objects, meta };
}
