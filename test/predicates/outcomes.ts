import { expect, test } from '@jest/globals';
import { replay } from '../../src/predicates/index.js';
import { pod, snapshotOf } from '../support/builders.js';

export const PASSES = [];
export const UNCHECKED = ['unchecked'];

export const blockersOf = (rule, { blockers }) => blockers.filter((blocker) => blocker.rule === rule);

/** By node: the reasons for which one rule rejects the pod there, or that it is unchecked. */
export function outcomes(rule, subject, objects, options?) {
  const verdicts = replay(subject, snapshotOf(objects, options));
  const outcomeOf = (verdict) =>
    verdict.unchecked.includes(rule) ? UNCHECKED : blockersOf(rule, verdict).map(({ reason }) => reason);
  return Object.fromEntries(verdicts.map((verdict) => [verdict.node.name, outcomeOf(verdict)]));
}

/**
 * A test for each row: `[title, the pod's fields, objects, outcomes, options of the snapshot]`.
 * Where the cluster has one node, the outcomes are that node's.
 */
export function ruleTable(rule, nodes, rows) {
  test.each(rows.map(([title, ...row]) => [title, row]))('%s', (_title, [fields, objects, expected, options]) => {
    const replaced = new Set(objects.filter(({ kind }) => kind === 'Node').map(({ metadata }) => metadata.name));
    const cluster = [...nodes.filter(({ metadata }) => !replaced.has(metadata.name)), ...objects];
    const found = outcomes(rule, pod('web', fields), cluster, options);
    expect(Array.isArray(expected) ? Object.values(found) : found).toEqual(
      Array.isArray(expected) ? [expected] : expected,
    );
  });
}

export const TERMINATING = { metadata: { deletionTimestamp: '2026-03-02T10:00:30Z' } };
export const FINISHED = { status: { phase: 'Succeeded' } };
export const nominatedTo = (nominatedNodeName) => ({ nodeName: undefined, status: { nominatedNodeName } });
