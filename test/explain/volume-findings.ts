// Ways to read the findings about storage and start-up.
import { expect } from '@jest/globals';
import { caseOf } from '../../src/explain/case.js';
import { startingFindings, storageFindings } from '../../src/explain/index.js';
import { intentOf } from '../../src/explain/intended.js';
import { snapshotOf } from '../support/builders.js';
import { callsOf } from '../support/said.js';

const DESTRUCTIVE = /^delete (?!pod )|finalizers|^label |ReclaimPolicy":"(Delete|Recycle)/;

/** Adds `text`, all its words, and `commands`; and holds every finding to what all must meet. */
function readable(finding) {
  const { headline, message, evidence = [], prevention = '', advice = [] } = finding;
  const commands = callsOf(finding);
  const tips = advice.flatMap(({ title, notes = [], yaml = '' }) => [title, ...notes, yaml]);
  const text = [headline, message, ...evidence, prevention, ...tips].join('\n');
  expect(commands.filter((command) => DESTRUCTIVE.test(command))).toEqual([]);
  expect(text).not.toMatch(/undefined|NaN|\[object/);
  expect(headline).not.toMatch(/\.$/);
  return Object.assign(finding, { text, commands });
}

/** The findings for the first of the objects, which is a pod. */
export function findingsFor(objects, options) {
  const [subject] = objects.flat();
  const situation = caseOf(subject, snapshotOf(objects.flat(), options));
  const intended = new Set(intentOf(situation).meant.map((verdict) => verdict.node.name));
  return (subject.spec.nodeName ? startingFindings(situation) : storageFindings(situation, intended)).map(readable);
}

export const codesFor = (objects, options) => findingsFor(objects, options).map(({ code }) => code);

/** The finding, which must be the only one, and have this code. */
export function only(code, objects, options) {
  const findings = findingsFor(objects, options);
  expect(findings.map((finding) => finding.code)).toEqual([code]);
  return findings[0];
}
