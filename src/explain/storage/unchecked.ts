import { namespaceOf } from '../../model/kinds.js';
import { count, listOf } from '../../model/prose.js';
import type { RuleName } from '../../model/report.js';
import { classNameOf } from '../../model/storage.js';
import { culpritOf } from '../case.js';
import { defineCauses, type Detector, type Finding } from '../finding.js';
import { lastAttempt } from '../scheduler/last-attempt.js';
import { describeRequest, type Chain, type StorageContext } from './chain.js';

const UNCHECKED_STORAGE_CAUSES = defineCauses('storage', {
  /**
   * The scheduler blames a volume, and the volumes, classes or nodes that would show why could not be read. The
   * answer names the claim, its volume and class, and what stays open. **Fix:** Forward the look-up to an
   * administrator. Keep the claim.
   */
  StorageUnchecked: {},
});

interface UncheckedVolumeReason {
  headline: string;
  /** Completes "Not known: ". */
  open: string;
  /** Whether the reason is about claims that have a volume, or those that have none; undefined for all. */
  bound?: boolean;
}

const OUT_OF_REACH: UncheckedVolumeReason = {
  headline: 'its volume is out of reach of',
  open: 'which zone or node the volume is in, and which nodes are there',
  bound: true,
};

/** By the blocker that the scheduler's reason stands for. */
const QUESTIONS = new Map<string | undefined, UncheckedVolumeReason>([
  ['volumeElsewhere', OUT_OF_REACH],
  ['zoneMismatch', OUT_OF_REACH],
  [
    'noVolumeFound',
    {
      headline: 'its claim can get no volume on',
      open: "whether the class's allowedTopologies rule the nodes out, or it makes no volumes and none is free",
      bound: false,
    },
  ],
  [
    'noCapacity',
    { headline: 'there is no room for its volume on', open: 'how much room the driver reports', bound: false },
  ],
  ['attachLimit', { headline: 'no more volumes can be attached to', open: "the nodes' limits, and what uses them up" }],
]);

function describeChain({ name, claim }: Chain): string {
  const className = classNameOf(claim);
  const ofClass = className ? ` of class ${className}` : '';
  const { volumeName } = claim.spec;
  return `Claim ${name} ${volumeName ? `is bound to volume ${volumeName}` : `asks for ${describeRequest(claim)}`}${ofClass}.`;
}

function lookUps(chains: readonly Chain[]): string[][] {
  const volumes = chains.flatMap(({ claim }) => claim.spec.volumeName ?? []);
  const classes = chains.flatMap(({ claim }) => (claim.spec.volumeName ? [] : (classNameOf(claim) ?? [])));
  return [
    ...(volumes.length > 0 ? [['describe', 'pv', ...volumes]] : []),
    ...(classes.length > 0 ? [['describe', 'storageclass', ...new Set(classes)]] : []),
  ];
}

/** Where the scheduler blames a volume, and what would show why could not be read. */
function detect({ pod, snapshot, verdicts, usable: chains }: StorageContext): Finding[] {
  const message = lastAttempt(pod, snapshot)?.message;
  if (message?.kind !== 'noFit') return [];
  const isUnchecked = (rule: RuleName): boolean =>
    !snapshot.knows('Node') || verdicts.some(({ unchecked }) => unchecked.includes(rule));
  return message.reasons.flatMap(({ rule, blocker, count: nodes }): Finding[] => {
    const question = QUESTIONS.get(blocker);
    const about = chains.filter(
      ({ claim }) => (question?.bound ?? Boolean(claim.spec.volumeName)) === Boolean(claim.spec.volumeName),
    );
    const [first, ...others] = about;
    if (!question || !rule || !first || !isUnchecked(rule)) return [];
    const names = listOf(about.map(({ name }) => name));
    return [
      UNCHECKED_STORAGE_CAUSES.StorageUnchecked({
        rules: [rule],
        headline: `${question.headline} ${count(nodes, 'node')}, says the scheduler`,
        message: describeChain(first),
        evidence: [...others.map(describeChain), `Not known: ${question.open}.`],
        culprit: culpritOf(first.claim),
        advice: [
          {
            title: `ask an administrator about the storage behind ${namespaceOf(pod)}/${names}`,
            calls: lookUps(about).map((args) => ({ args })),
            notes: question.bound ? ['Keep the claim: deleting it can destroy the data.'] : [],
          },
        ],
      }),
    ];
  });
}

export const uncheckedStorage: Detector<StorageContext> = { causes: UNCHECKED_STORAGE_CAUSES, detect };
