// The one mask for credentials in text from outside. docs/access.md says what it finds.
// Every pattern can start only where a word does, or looks a bounded way, so the time is linear.
import { memoizeByValue } from './collections.js';

const MASK = '***';

const PASSWORD = String.raw`pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pwd)`;
const KEY = String.raw`(?:api|access|secret|private|account|client|license|master|signing|encryption|auth|app)[-_]?key`;
/** Only its end counts: `secretName` and `token_url` hold no credential. */
const CREDENTIAL_NAME = new RegExp(
  String.raw`(?:${PASSWORD}|${KEY}|secret|token|credentials?|authorization|cookie|signature|(?<![a-z])(?:auth|sig))(?:[-_]?(?:\d+|base|data|hash|value))?$`,
  'i',
);
const PASSWORD_NAME = new RegExp(`(?:${PASSWORD})$`, 'i');

/** An ordinary word, or the name of an error. */
const WORD = /^(?:[A-Z]?[a-z]{1,20}(?:['-][a-z]{1,20}){0,3}|(?:[A-Z][a-z]{2,20}){2,6}|[A-Z]{2,4})\.?$/;
/** A switch, a path, an address, `namespace/name`, or what is masked already. */
const HARMLESS = /^(?:true|false|null|nil|<nil>|[*…]*|[a-z-]+\/[a-z][a-z\d.-]*)$|^(?:\/[a-z]+\/|[a-z]+:\/\/)/;
/** These follow a flag in a sentence about it. */
const AFTER_A_FLAG = /^(?:-.*|is|was|are|and|or|not|to|for|with|flag|option|must|requires|cannot)$/;

const TOKENS = [
  String.raw`eyJ[\w-]{8,}\.[\w-]{2,}(?:\.[\w-]*)?`,
  String.raw`(?:gh[pousr]_|github_pat_|npm_|hf_|dckr_pat_|do[opr]_v1_|gl(?:c|sa)_|[sr]k_(?:live|test)_|pypi-AgE|gl(?:pat|rt|dt|ptt|cbt)-|xox[abeprs]-)[\w-]{20,}`,
  // A name may start like these, and has no capitals.
  String.raw`(?:xapp-|sk-|hv[sbr]\.|ya29\.|SG\.|sha256~)(?=[\w.-]{0,60}[A-Z])[\w.-]{20,}`,
  String.raw`(?:AKIA|ASIA)[A-Z\d]{16}\b|AIza[\w-]{35}|AGE-SECRET-KEY-\w+`,
];

const TOKEN = new RegExp(String.raw`(?<![\w-])()(?:${TOKENS.join('|')})`, 'g');

/** Forms that need no name before them. The first group is kept. */
const FORMS: readonly RegExp[] = [
  /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)[^]*?(?=-----END|$)/g,
  TOKEN,
  // A URL's password, even of one that was cut short; a token in the user's place; a chat's webhook.
  /(:\/\/[^\s:/@"[]*:)(?!\d+[/?"])(?:(?:[^\s":]|:(?!\/\/))+(?=@(?!sha\d+:))|[^\s\d"/@:][^\s"/@:]*$)/g,
  /(:\/\/)[\w%-]{20,}(?=@|:x-oauth-basic@|:\*{3}@)/g,
  /(hooks\.slack\.com\/services\/|discord\.com\/api\/webhooks\/)[\w/-]+/g,
  // Without a scheme, in an image or a database's address. A tag before a digest looks the same.
  /(?<![^\s"'=(])([\w.-]+:)(?!\/\/)[^\s"'=(@]+(?=@(?!sha\d+:)(?:[\w.-]+(?:\/|:\d)|tcp\())/g,
  /(authorization\\?["']?[:=] ?\\?["'[]?(?:bearer|basic|token|negotiate) +)[^\s"'\\\]]+/gi,
  // A variable of a container, as JSON or as Go prints it.
  /(name\\?"?: ?\\?"?\w{0,60}(?:password|secret|token|_key)\\?"?, ?\\?"?value\\?"?: ?\\?"?)(?:(?<=")[^"\\]+|[^\s,"\\}]+)/gi,
  // Short flags, which mean a password only to some programs.
  /(\s-p ?)(?<=\b(?:mysql|mariadb|mongo|sshpass|login)[^\n;|&]{0,120})(?:"[^"]*"|'[^']*'|[^\s"'-][^\s"']*)/g,
  /(\s-a )(?<=\b(?:redis|valkey)-cli[^\n;|&]{0,120})(?:"[^"]*"|'[^']*'|[^\s"']+)/g,
  /(\s(?:-u|--user)[ =]["']?[\w.@-]+:)(?!\d+\b)[^\s"']+/g,
  /((?:^|\s)-p)(?![a-z-]+(?![^\s"'=,.:])|\d+(?![^\s"':]))[^\s"']+/g,
];

const SCHEME_AND_TOKEN = /\b((?:bearer|basic) +)([\w.~+/-]{8,}=*)(?![\w"=.~+/-])/gi;

/** A name, and what parts it from its value. */
const NAMED = /(?<![\w.-])([\w.-]+)(\\*["']?(?: ?(?:=>|=(?!=)|:)[ \t]*|, ?| +))/g;
const QUOTED = /(\\*["'])([^\n]*?)(?:(?<!\\)\1|$)/my;
const IN_QUERY = /[^\s"'&\\]*/y;
const BARE = /[^\s"]*/y;
/** A value that is spared is searched again, for names inside it. */
const LONGEST_SPARED = 300;
const CLOSERS = `,;)]}'\\`;

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

interface NamedValue {
  /** The few characters on either side. */
  before: string;
  after: string;
  name: string;
  separator: string;
  value: string;
  isQuoted: boolean;
}

/** `failed to fetch token: connection refused` has the form of a field, and is a sentence. */
function isFieldValue({ before, name, value, after }: NamedValue): boolean {
  if (value.endsWith(':') || /^\d{1,3}$/.test(value)) return false;
  if (!WORD.test(value)) return true;
  const signs = [PASSWORD_NAME.test(name), !/([\w:] |\/)$/.test(before), !/^ \S/.test(after)];
  return signs.filter(Boolean).length >= 2;
}

function isCredential(named: NamedValue): boolean {
  const { separator, value, isQuoted } = named;
  if (value.length > LONGEST_SPARED) return true;
  if (HARMLESS.test(value)) return false;
  if (!/[=:]/.test(separator)) return !AFTER_A_FLAG.test(value);
  return isQuoted || separator.includes('=') || isFieldValue(named);
}

function mayNameCredential(before: string, name: string, separator: string): boolean {
  // The key of a label, a taint or a resource.
  if (!CREDENTIAL_NAME.test(name.slice(-40)) || /(?:\.[a-z\d]+\/|taint \{)$/.test(before)) return false;
  if (!/[=:]/.test(separator)) return name.startsWith('-') && separator !== ', ';
  // An image and its tag, or the parts of an ARN.
  return separator !== ':' || /[A-Z]|^password$/.test(name) || /[[{]$/.test(before);
}

function maskNamedValues(text: string): string {
  let [masked, copied] = ['', 0];
  for (let at = 0, match; (match = matchAt(NAMED, text, at));) {
    const [whole, name = '', separator = ''] = match;
    const before = text.slice(Math.max(0, match.index - 20), match.index);
    at = match.index + whole.length;
    if (!mayNameCredential(before, name, separator)) continue;
    const [, quote = '', inQuotes] = matchAt(QUOTED, text, at) ?? [];
    const written = inQuotes ?? matchAt(/[?&]$/.test(before) ? IN_QUERY : BARE, text, at)?.[0] ?? '';
    let length = written.length;
    while (!quote && length > 0 && CLOSERS.includes(written.charAt(length - 1))) length--;
    const [start, value] = [at + quote.length, written.slice(0, length)];
    const after = text.slice(start + length, start + length + 2);
    if (!isCredential({ before, after, name, separator, value, isQuoted: quote !== '' })) continue;
    masked += text.slice(copied, start) + MASK;
    at = copied = start + length;
  }
  return masked + text.slice(copied);
}

function maskAnew(text: string): string {
  const withoutForms = FORMS.reduce((rest, form) => rest.replace(form, `$1${MASK}`), text);
  const withoutTokens = withoutForms.replace(SCHEME_AND_TOKEN, (all, scheme: string, token: string) =>
    WORD.test(token) ? all : scheme + MASK,
  );
  return maskNamedValues(withoutTokens);
}

/** Nearly all of a cluster's text: a name, a uid, a label or a reason. No token is written so. */
const PLAIN_NAME = /^(?!gl|xox)(?:[a-z\d][a-z\d./-]*|[A-Za-z]{0,19})$/;

const [MOST_RECENT, LONGEST_RECENT] = [1000, 1000];
/** Replicas repeat their images and messages, and mostly arrive together. */
const maskRecent = memoizeByValue(maskAnew, String, MOST_RECENT);

/** The text with `***` in place of each credential. Masking it again changes nothing. */
export function maskCredentials(text: string): string {
  if (PLAIN_NAME.test(text)) return text;
  // One word can be a token, but every other form has a space or punctuation.
  if (/^\w[\w.-]*$/.test(text)) return text.replace(TOKEN, MASK);
  return text.length <= LONGEST_RECENT ? maskRecent(text) : maskAnew(text);
}
