import { MAX_READ } from '../knowledge/signatures/match.js';

const MAX_LENGTH = 320;

/** What each layer puts around the error of the layer below, and identifiers that only a vendor can use. */
const WRAPPING = [
  /^\(combined from similar events\): /,
  /^Error: /,
  /^failed to provision volume with StorageClass "[^"]*": /,
  /^error generating accessibility requirements: /,
  /^Failed to pull image "[^"]*": /,
  /^Failed to create pod sandbox: /i,
  /^\w+\.\w+ failed for volume "[^"]*" ?: /,
  /rpc error: code = \w+ desc = /g,
  /^(could not|failed to) create volume "[^"]*": /i,
  /^Error response from daemon: /,
  /failed to (pull and unpack image|resolve reference|setup network for sandbox) "[^"]*": /g,
  / ?Encoded authorization failure message: \S+/,
  /,? (status code: \d+, )?request ?id: [\w-]+/gi,
];

export const oneLine = (text: string): string => text.replace(/\s+/g, ' ').trim();

/** The part of another program's message that says what went wrong, on one line. */
export function condense(message: string): string {
  const line = oneLine(message.slice(0, MAX_READ));
  const condensed = WRAPPING.reduce((text, wrapping) => text.replace(wrapping, ''), line) || line;
  if (condensed.length <= MAX_LENGTH) return condensed;
  // Errors are wrapped from the front, so the cause is as often at the end as at the start.
  const head = condensed.slice(0, MAX_LENGTH / 2).replace(/ \S*$/, '');
  const tail = condensed.slice(-MAX_LENGTH / 2).replace(/^\S* /, '');
  return `${head} ... ${tail}`;
}
