import { FAILSAFE_SCHEMA, Type, type LoadOptions } from 'js-yaml';

/** How the text of a file is to be understood. */
export interface Dialect {
  yaml: LoadOptions;
  /** Whether a number such as `1.10` stays as it was written. */
  keepsNumbers: boolean;
  /** Whether `apiVersion:` starts a new document, as it does after `kubectl get -o yaml >> file`. */
  splitsAppended: boolean;
}

const scalar = (name: string, pattern: RegExp, construct: (text: string) => unknown): Type =>
  new Type(`tag:yaml.org,2002:${name}`, {
    kind: 'scalar',
    resolve: (text: string | null) => pattern.test(text ?? ''),
    construct,
  });

const UNTYPED = FAILSAFE_SCHEMA.extend({
  implicit: [scalar('null', /^(~|null|Null|NULL|)$/, () => null), scalar('merge', /^<<$/, (text) => text)],
  // Any other tag is ignored.
  explicit: (['scalar', 'sequence', 'mapping'] as const).map((kind) => new Type('', { kind, multi: true })),
});

/** For dumps. Scalars stay as they were written, so that `1.10` and `010` are not read as numbers. */
export const AS_WRITTEN: Dialect = { yaml: { schema: UNTYPED }, keepsNumbers: true, splitsAppended: true };

function toNumber(text: string): number {
  const digits = text.replace(/^[-+]|_/g, '').replace(/^0(?=[0-7]+$)/, '0o');
  return (text.startsWith('-') ? -1 : 1) * Number(digits);
}

const YAML_1_1_SCALARS = [
  scalar('bool', /^([yYnN]|[Yy]es|YES|[Nn]o|NO|[Tt]rue|TRUE|[Ff]alse|FALSE|[Oo]n|ON|[Oo]ff|OFF)$/, (text) =>
    /^(y|t|on)/i.test(text),
  ),
  scalar('int', /^[-+]?(0x[\da-f_]+|0o[0-7_]+|0b[01_]+|\d[\d_]*)$/i, toNumber),
  scalar('float', /^[-+]?(\.\d+|\d[\d_]*(\.[\d_]*)?)(e[-+]?\d{1,2})?$/i, toNumber),
];

/** For manifests. Unquoted, `yes` is true and `010` is 8; of two equal keys the last wins. */
export const AS_KUBECTL: Dialect = {
  yaml: { schema: UNTYPED.extend({ implicit: YAML_1_1_SCALARS }), json: true },
  keepsNumbers: false,
  splitsAppended: false,
};
