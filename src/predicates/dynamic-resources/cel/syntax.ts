import { parse } from '@bufbuild/cel';
import { isDefined, own } from '../../../model/collections.js';

export type Expr = ReturnType<typeof parse>['expr'];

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

export const operandsOf = (expr: Expr): Expr[] => partsOf(expr).filter(isDefined);

const subexpressionsOf = (expr: Expr): Expr[] => [expr, ...operandsOf(expr).flatMap(subexpressionsOf)];

export const identifierOf = (expr: Expr | undefined): string | undefined =>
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
export function pathsRead(expr: Expr): string[][] {
  const path = pathOf(expr);
  return path ? [path] : operandsOf(expr).flatMap(pathsRead);
}

/** Parses `template`, with these expressions in place of the identifiers that name them. */
export function fromTemplate(template: string, parts: Readonly<Record<string, Expr | undefined>>): Expr {
  const { expr } = parse(template);
  for (const node of subexpressionsOf(expr)) node.exprKind = (own(parts, identifierOf(node) ?? '') ?? node).exprKind;
  return expr;
}

/** A loop of one turn that keeps `value` in its accumulator, where an error does no harm until it is read. */
function withVariable(name: string, value: Expr, body: Expr): Expr {
  const { expr } = parse('[0].map(each, each)');
  Object.assign(expr.exprKind.value ?? {}, { iterVar: '@each', accuVar: name, loopStep: value, result: body });
  return expr;
}

/** Rewrites each `cel.bind(name, value, body)`, a macro that the library lacks, in place. */
export function expandBindings(root: Expr): void {
  for (const expr of subexpressionsOf(root)) {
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

/** The names of the functions and operators that an expression calls. */
export const callsIn = (expr: Expr): string[] =>
  subexpressionsOf(expr).flatMap(({ exprKind }) => (exprKind.case === 'callExpr' ? exprKind.value.function : []));
