import { celFunc, CelScalar, listType, mapType, parse, type CelFunc } from '@bufbuild/cel';
import { isDefined, own } from '../../../model/collections.js';

type Expr = ReturnType<typeof parse>['expr'];

function partsOf({ exprKind: kind }: Expr): (Expr | undefined)[] {
  switch (kind.case) {
    case 'callExpr':
      return [kind.value.target, ...kind.value.args];
    case 'selectExpr':
      return [kind.value.operand];
    case 'listExpr':
      return kind.value.elements;
    case 'structExpr':
      return kind.value.entries.flatMap(({ keyKind, value }) => [
        keyKind.case === 'mapKey' ? keyKind.value : undefined,
        value,
      ]);
    case 'comprehensionExpr':
      return [kind.value.iterRange, kind.value.loopCondition, kind.value.loopStep, kind.value.result];
    default:
      return [];
  }
}

const childrenOf = (expr: Expr): Expr[] => partsOf(expr).filter(isDefined);

const nodesOf = (expr: Expr): Expr[] => [expr, ...childrenOf(expr).flatMap(nodesOf)];

const identifierOf = (expr: Expr | undefined): string | undefined =>
  expr?.exprKind.case === 'identExpr' ? expr.exprKind.value.name : undefined;

/** The keys of a chain of constant lookups from `device`, such as `device.attributes["x"].y`. */
function pathOf(expr: Expr | undefined): string[] | undefined {
  if (identifierOf(expr) === 'device') return [];
  const kind = expr?.exprKind;
  const below = (parent: Expr | undefined, key: string): string[] | undefined => pathOf(parent)?.concat(key);
  if (kind?.case === 'selectExpr') return below(kind.value.operand, kind.value.field);
  if (kind?.case !== 'callExpr' || !['_[_]', 'optionalAt'].includes(kind.value.function)) return undefined;
  const [parent, index] = kind.value.args;
  const key = index?.exprKind.case === 'constExpr' ? index.exprKind.value.constantKind : undefined;
  return key?.case === 'stringValue' ? below(parent, key.value) : undefined;
}

/** The parts of a device on which an expression's result can depend. */
function pathsRead(expr: Expr): string[][] {
  const path = pathOf(expr);
  return path ? [path] : childrenOf(expr).flatMap(pathsRead);
}

/** Parses `template`, with these expressions in place of the identifiers that name them. */
function fromTemplate(template: string, parts: Readonly<Record<string, Expr | undefined>>): Expr {
  const { expr } = parse(template);
  for (const node of nodesOf(expr)) node.exprKind = (own(parts, identifierOf(node) ?? '') ?? node).exprKind;
  return expr;
}

/** A loop of one turn that keeps `value` in its accumulator, where an error does no harm until it is read. */
function withVariable(name: string, value: Expr, body: Expr): Expr {
  const { expr } = parse('[0].map(each, each)');
  Object.assign(expr.exprKind.value ?? {}, { iterVar: '@each', accuVar: name, loopStep: value, result: body });
  return expr;
}

/** Rewrites each `cel.bind(name, value, body)`, a macro that the library lacks, in place. */
function expandBindings(root: Expr): void {
  for (const expr of nodesOf(root)) {
    if (expr.exprKind.case !== 'callExpr') continue;
    const { target, function: called, args } = expr.exprKind.value;
    const [name, value, body] = [identifierOf(args[0]), args[1], args[2]];
    if (identifierOf(target) !== 'cel' || called !== 'bind' || !name || !value || !body) continue;
    // In two steps, because `value` may read an outer variable of the same name.
    const { expr: held } = parse('held');
    Object.assign(held.exprKind.value ?? {}, { name: '@held' });
    expr.exprKind = withVariable('@held', value, withVariable(name, held, body)).exprKind;
  }
}

// CEL's optional values, which the library lacks. Each is a list of one value or none.

const { DYN, STRING } = CelScalar;
const LOOKUP = 'optionalAt';

/** A comment, a raw or an ordinary string, an optional field or index, or a bracket. */
const TOKENS =
  /\/\/.*|\b(?:[rR][bB]?|[bB][rR])("""|'''|"|')[^]*?\1|("""|'''|"|')(?:\\[^]|[^\\])*?\2|\.\s*\?\s*(\w+)|\[\s*\?|[[\]]/g;

/** Spells `x.?name` and `x[?key]` as calls, which the parser takes. */
function spellOptionals(expression: string): string {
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
function expandOptionals(expr: Expr): boolean {
  const [isOnOptional] = childrenOf(expr).map(expandOptionals);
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

/** Parses a selector into the CEL that the library knows, and says what it calls and what it reads of a device. */
export function parseSelector(expression: string) {
  const { expr } = parse(spellOptionals(expression));
  expandOptionals(expr);
  expandBindings(expr);
  const calls = nodesOf(expr).flatMap(({ exprKind }) => (exprKind.case === 'callExpr' ? exprKind.value.function : []));
  return { expr, calls, paths: pathsRead(expr) };
}
