import * as v from 'valibot';
import { customResource } from '../../model/custom-resources.js';
import { Failure } from '../../model/failure.js';
import { isKind } from '../../model/kinds.js';
import { integer, list, mapping, mappings, required, text, timestamp, verbatim } from '../../model/kube/values.js';
import type { Read, ReadOutcome } from '../../model/reads.js';
import type { SnapshotFacts } from '../../model/snapshot.js';
import { validate } from '../objects/validate.js';

export const OWN_GROUP = 'why-pending';
const KIND = 'SnapshotInfo';
/** Raised only when an older release would misread the file. Added fields and kinds need no new version. */
const FORMAT_VERSION = 1;
const OUTCOMES = ['read', 'notServed', 'forbidden', 'failed', 'notInDump'] as const satisfies readonly ReadOutcome[];

const versioned = mapping({ formatVersion: required(integer) });

const savedFacts = mapping({
  savedAt: required(timestamp),
  serverVersion: text,
  context: verbatim,
  customResources: list(customResource),
  reads: mappings({
    kind: required(text),
    outcome: required(v.picklist(OUTCOMES, `must be one of ${OUTCOMES.join(', ')}`)),
    namespace: text,
    name: text,
    labelSelector: verbatim,
    fieldSelector: verbatim,
    detail: text,
  }),
});

/** The first item of a saved List. */
export const snapshotInfoOf = ({ now, serverVersion, context, reads, customResources }: SnapshotFacts): object => ({
  apiVersion: `${OWN_GROUP}/v1`,
  kind: KIND,
  metadata: { name: 'snapshot' },
  formatVersion: FORMAT_VERSION,
  savedAt: new Date(now).toISOString(),
  serverVersion,
  context,
  reads,
  customResources,
});

export function readSnapshotInfo(info: Record<string, unknown>): SnapshotFacts {
  if (info.kind !== KIND)
    throw new Failure(`this is a ${String(info.kind)}, where a ${KIND} was expected`, 'Make a dump with --save.');
  const { formatVersion } = validate(versioned, info, () => KIND);
  if (formatVersion > FORMAT_VERSION)
    throw new Failure(
      `the file is in format version ${formatVersion}, and this release reads up to version ${FORMAT_VERSION}`,
      'Upgrade kubectl why-pending.',
    );
  const { savedAt, reads = [], ...facts } = validate(savedFacts, info, () => KIND);
  return { ...facts, now: Date.parse(savedAt), reads: reads.filter((read): read is Read => isKind(read.kind)) };
}
