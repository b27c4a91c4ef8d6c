// The first item of a saved file, which says when it was saved and what had been read.
import { customRead, customResource } from '../../model/custom-resources.js';
import { Failure } from '../../model/failure.js';
import { isKind } from '../../model/kinds.js';
import * as schema from '../../model/kube/values.js';
import { logTail } from '../../model/logs.js';
import type { Read, ReadOutcome, SnapshotFacts } from '../../model/snapshot.js';

export const OWN_GROUP = 'why-pending';
const KIND = 'SnapshotInfo';
/** Raised only when an older release would misread the file. Added fields and kinds need no new version. */
const FORMAT_VERSION = 1;
const OUTCOMES = ['read', 'notServed', 'forbidden', 'failed', 'notInDump'] as const satisfies readonly ReadOutcome[];

const knownOutcome = (written: string): ReadOutcome =>
  OUTCOMES.find((one) => one === written) ?? schema.refuse(`one of ${OUTCOMES.join(', ')}`, written);
const versioned = schema.mapping({ formatVersion: schema.required(schema.integer) });

const savedFacts = schema.mapping({
  savedAt: schema.required(schema.timestamp),
  serverVersion: schema.text,
  context: schema.verbatim,
  customResources: schema.list(customResource),
  customReads: schema.list(customRead),
  logs: schema.list(logTail),
  reads: schema.mappings({
    kind: schema.required(schema.text),
    outcome: schema.required(schema.mapped(schema.text, knownOutcome)),
    namespace: schema.text,
    name: schema.text,
    labelSelector: schema.verbatim,
    fieldSelector: schema.verbatim,
    detail: schema.text,
  }),
});

/** The first item of a saved List. */
export const snapshotInfoOf = ({ now, ...facts }: SnapshotFacts): object => ({
  apiVersion: `${OWN_GROUP}/v1`,
  kind: KIND,
  metadata: { name: 'snapshot' },
  formatVersion: FORMAT_VERSION,
  savedAt: new Date(now).toISOString(),
  ...facts,
});

export function readSnapshotInfo(info: Record<string, unknown>): SnapshotFacts {
  if (info.kind !== KIND)
    throw new Failure(`this is a ${String(info.kind)}, where a ${KIND} was expected`, 'Make a dump with --save.');
  const { formatVersion } = schema.validate(versioned, info, () => KIND);
  if (formatVersion > FORMAT_VERSION)
    throw new Failure(
      `the file is in format version ${formatVersion}, and this release reads up to version ${FORMAT_VERSION}`,
      'Upgrade kubectl why-pending.',
    );
  const { savedAt, reads = [], ...facts } = schema.validate(savedFacts, info, () => KIND);
  return { ...facts, now: Date.parse(savedAt), reads: reads.filter((read): read is Read => isKind(read.kind)) };
}
