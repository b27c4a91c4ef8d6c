import { UsageFailure } from '../model/failure.js';
import type { Labels, LabelSelector, Requirement } from '../model/kube/index.js';
import { describeRequirement, meetsLabels, requirementsOf } from '../model/selectors.js';
import type { PodSelector } from './query.js';

const KEY = String.raw`([A-Za-z0-9][\w./-]*)`;
const PRESENCE = new RegExp(String.raw`^(!?)\s*${KEY}$`);
const COMPARISON = new RegExp(String.raw`^${KEY}\s*(==|!=|=|>|<)\s*([\w.-]*)$`);
const SET = new RegExp(String.raw`^${KEY}\s+(in|notin)\s*\(([\w.\s,-]*)\)$`);
const COMMA_OUTSIDE_BRACKETS = /,(?![^(]*\))/;

const OPERATORS: Readonly<Record<string, string>> = { '!=': 'NotIn', notin: 'NotIn', '>': 'Gt', '<': 'Lt' };

function parseRequirement(text: string, flag: string): Requirement {
  const [, negated, onlyKey] = PRESENCE.exec(text) ?? [];
  if (onlyKey) return { key: onlyKey, operator: negated ? 'DoesNotExist' : 'Exists' };
  const [, key, sign = '', values = ''] = COMPARISON.exec(text) ?? SET.exec(text) ?? [];
  if (!key) {
    throw new UsageFailure(
      `"${text}" is not a label requirement.`,
      `Write ${flag} as for kubectl, such as 'app=web,tier in (api,batch),!canary'.`,
    );
  }
  return { key, operator: OPERATORS[sign] ?? 'In', values: values.split(',').map((value) => value.trim()) };
}

/** kubectl's label selector syntax. An empty selector selects everything. */
export function parseSelector(text: string | undefined, flag = '--selector'): PodSelector | undefined {
  if (!text?.trim()) return undefined;
  return { text, requirements: text.split(COMMA_OUTSIDE_BRACKETS).map((part) => parseRequirement(part.trim(), flag)) };
}

/** A selector in that syntax, in which an empty value is not quoted. Undefined if it selects everything. */
export const selectorText = (selector: LabelSelector): string | undefined =>
  requirementsOf(selector).map(describeRequirement).join(',').replaceAll('""', '') || undefined;

export const selects = (selector: PodSelector | undefined, labels: Labels | undefined): boolean =>
  (selector?.requirements ?? []).every((wanted) => meetsLabels(wanted, labels));
