import { classifyReason, parseCountedReasons, type CountedReason, type SchedulerReason } from './scheduler-reasons.js';

/** No node passed the filters. */
export interface NoFit {
  kind: 'noFit';
  /** Every node that the scheduler knew. Absent from the bare pod-wide messages of 1.17 and before. */
  nodes?: number;
  /** The counts can total more than `nodes` (several reasons a node) or less (nodes never looked at). */
  reasons: CountedReason[];
  /** Set when the pod was rejected before any node was looked at. */
  podWide?: SchedulerReason;
  /** The event was cut short within `reasons`, so some are missing. */
  cut: boolean;
}

export type SchedulerMessage =
  | NoFit
  /** `missingNode` is a node that the pod or its volume names, and that does not exist. */
  | { kind: 'error'; missingNode?: string }
  /** `volumeWait`: a node was chosen, but the pod's volumes did not come. */
  | { kind: 'noNodes' | 'gated' | 'deleting' | 'volumeWait' | 'gang' | 'unknown' };

// Parsing takes linear time: each pattern here is anchored at the start, or matches a bounded length.
const OPENING = /^0\/(\d{1,9}) nodes are available:/;
const CUT_MARK = ' ...';
/** The full stop that ends the reasons, and the first words of what can follow, such as preemption's own counts. */
const END_OF_REASONS =
  /(?:^|\. )(?=(?:pod group )?preemption: |no new claims to deallocate|still not schedulable|de(?:allocation|letion) of ResourceClaim|not found$)/;

const OTHER_KINDS = [
  [/^no nodes available to schedule pods/, 'noNodes'],
  [/^Scheduling is blocked due to non-empty scheduling gates/, 'gated'],
  [/^skip schedule deleting pod/, 'deleting'],
  [/^(running PreBind plugin "VolumeBinding"|Failed to bind volumes)/, 'volumeWait'],
  [/^(pod group is unschedulable|waiting for minCount pods)/, 'gang'],
  [/^(binding rejected: |(error while )?running )/, 'error'],
] as const;

/** Some releases end a message with two full stops. */
const withoutFullStop = (text: string): string => text.replace(/\.{1,2}$/, '');

/** Through 1.25 these were counted as if each node had given them. */
const POD_WIDE: readonly SchedulerReason['blocker'][] = [
  'claimUnbound',
  'claimMissing',
  'claimDeleting',
  'claimLost',
  'claimNotOwned',
];

function parseNoFit(nodes: number, afterOpening: string): NoFit {
  const endsCut = afterOpening.endsWith(CUT_MARK);
  const rest = (endsCut ? afterOpening.slice(0, -CUT_MARK.length) : afterOpening).trim();
  const end = END_OF_REASONS.exec(rest)?.index;
  const body = withoutFullStop(rest.slice(0, end));
  const cut = endsCut && end === undefined;
  if (body !== '' && !/^\d{1,9} /.test(body))
    return { kind: 'noFit', nodes, reasons: [], podWide: classifyReason(body), cut };
  const reasons = parseCountedReasons(body).slice(0, cut ? -1 : undefined);
  const podWide = reasons.find(({ blocker }) => POD_WIDE.includes(blocker));
  return { kind: 'noFit', nodes, reasons: podWide ? [] : reasons, podWide, cut };
}

/** The text of a PodScheduled condition or a FailedScheduling event, in any spelling since 1.13. It never throws. */
export function parseSchedulerMessage(message: string): SchedulerMessage {
  const text = message.trim();
  const opening = OPENING.exec(text);
  if (opening) return parseNoFit(Number(opening[1]), text.slice(opening[0].length));

  const bare = classifyReason(text.replace(/^error while running "\w+" filter plugin for pod "[^"]*": /, ''));
  if (POD_WIDE.includes(bare.blocker)) return { kind: 'noFit', reasons: [], podWide: bare, cut: false };
  const missingNode = /^nodeinfo not found for node name "([^"]*)"/.exec(text)?.[1];
  if (missingNode !== undefined) return { kind: 'error', missingNode };
  return { kind: OTHER_KINDS.find(([pattern]) => pattern.test(text))?.[1] ?? 'unknown' };
}
