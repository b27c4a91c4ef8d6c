// CEL's optional values, which the library lacks. Each is a list of one value or none.
import { celFunc, CelScalar, listType, mapType, type CelFunc } from '@bufbuild/cel';
import { fromTemplate, identifierOf, operandsOf, type Expr } from './syntax.js';

const { DYN, STRING } = CelScalar;
const LOOKUP = 'optionalAt';

/** A comment, a raw or an ordinary string, an optional field or index, or a bracket. */
const TOKENS =
  /\/\/.*|\b(?:[rR][bB]?|[bB][rR])("""|'''|"|')[^]*?\1|("""|'''|"|')(?:\\[^]|[^\\])*?\2|\.\s*\?\s*(\w+)|\[\s*\?|[[\]]/g;

/** Spells `x.?name` and `x[?key]` as calls, which the parser takes. */
export function spellOptionals(expression: string): string {
  const closers: string[] = [];
  return expression.replace(TOKENS, (token, _raw, _quote, field: string | undefined, at: number) => {
    if (field !== undefined) return `.${LOOKUP}("${field}")`;
    if (token === ']') return closers.pop() ?? token;
    if (!token.startsWith('[')) return token;
    if (token !== '[' && !/(?<!\bin)(?<=[\w)\]}"'])\s*$/.test(expression.slice(0, at)))
      throw new Error('an optional element of a list');
    closers.push(token === '[' ? ']' : ')');
    return token === '[' ? token : `.${LOOKUP}(`;
  });
}

export const OPTIONAL_FUNCTIONS: readonly CelFunc[] = [
  celFunc(LOOKUP, [mapType(DYN, DYN), STRING], listType(DYN), (map, key) => {
    const value = map.get(key);
    return value === undefined ? [] : [value];
  }),
];

const branch = (present: string, absent: string): string =>
  `cel.bind(held__, TARGET, size(held__) > 0 ? ${present} : ${absent})`;

const CHAINED = branch(`${LOOKUP}(held__[0], FIRST)`, '[]');

/** Each method as plain CEL, and whether it yields an optional. */
const METHODS = new Map<string, [template: string, isOptional: boolean]>([
  [LOOKUP, [`${LOOKUP}(TARGET, FIRST)`, true]],
  ['optional.of', ['[FIRST]', true]],
  ['optional.none', ['[]', true]],
  ['hasValue', ['size(TARGET) > 0', false]],
  ['value', ['TARGET[0]', false]],
  ['orValue', [branch('held__[0]', 'FIRST'), false]],
  ['or', [branch('held__', 'FIRST'), true]],
  ['optMap', [branch('[cel.bind(FIRST, held__[0], SECOND)]', '[]'), true]],
  ['optFlatMap', [branch('cel.bind(FIRST, held__[0], SECOND)', '[]'), true]],
]);

/** Rewrites the use of optionals in place, and says whether the expression is one. A lookup in one yields one. */
export function expandOptionals(expr: Expr): boolean {
  const [isOnOptional] = operandsOf(expr).map(expandOptionals);
  const become = (template: string, TARGET?: Expr, FIRST?: Expr, SECOND?: Expr): void => {
    expr.exprKind = fromTemplate(template, { TARGET, FIRST, SECOND }).exprKind;
  };
  const { exprKind: kind } = expr;
  if (kind.case === 'selectExpr' && isOnOptional) {
    const { operand, field, testOnly } = kind.value;
    become(testOnly ? `size(${CHAINED}) > 0` : CHAINED, operand, fromTemplate(JSON.stringify(field), {}));
    return !testOnly;
  }
  if (kind.case !== 'callExpr') return false;
  const { target, function: called, args } = kind.value;
  if (isOnOptional && (called === '_[_]' || called === LOOKUP)) {
    become(CHAINED, ...(target ? [target, ...args] : args));
    return true;
  }
  const method = target && METHODS.get(identifierOf(target) === 'optional' ? `optional.${called}` : called);
  if (method) become(method[0], target, ...args);
  return method?.[1] ?? false;
}
