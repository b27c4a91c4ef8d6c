import { Failure } from '../../model/failure.js';
import type { KubeObject } from '../../model/kinds.js';
import type { Pod } from '../../model/kube/index.js';
import { project, type Detail } from '../objects/index.js';
import type { ListMeta } from '../objects/json-list.js';
import { shareWithReplicas } from '../objects/sharing.js';
import { canBeSlim, slimPod } from '../objects/slim.js';
import { ListStream } from './list-stream.js';
import { node } from './node.js';
import { startedPod, wholePod } from './pod.js';
import { damaged, type ProtobufReader } from './wire.js';

type ListedKind = 'Pod' | 'Node';

function decodeItem(kind: ListedKind, detail: Detail, reader: ProtobufReader, end: number): KubeObject | undefined {
  if (kind === 'Pod' && detail === 'slim') {
    // Nearly all of a cluster passes here, so it skips `project`: the tables check what the schema would.
    const start = reader.pos;
    const pod = startedPod.read(reader, end) as Pod;
    if (canBeSlim(pod)) return shareWithReplicas(slimPod(pod));
    reader.pos = start;
  }
  return project((kind === 'Pod' ? wholePod : node).read(reader, end), detail, kind);
}

/** Decodes an API server's protobuf list as it streams. Throws unless the list is whole. */
export async function decodeList(
  kind: ListedKind,
  chunks: AsyncIterable<Buffer>,
  detail: Detail,
  onObject: (object: KubeObject) => void,
): Promise<ListMeta> {
  const decoded: (KubeObject | undefined)[] = [];
  const stream = new ListStream(`${kind}List`, (reader, end) => decoded.push(decodeItem(kind, detail, reader, end)));
  for await (const chunk of chunks) {
    try {
      stream.push(chunk);
    } catch (error) {
      throw error instanceof Failure ? error : damaged((error as Error).message);
    }
    for (const object of decoded.splice(0)) if (object) onObject(object);
  }
  return stream.finish();
}
