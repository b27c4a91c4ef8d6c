import { minutesAgo, object } from './builders.js';

let serial = 0;

/** An event about an object, first seen `since` and last seen `age` minutes ago. */
export const said = (about, component, reason, message, { age = 1, since = age } = {}) =>
  object('Event', `${about.metadata.namespace}/${about.metadata.name}.${++serial}`, {
    metadata: { resourceVersion: String(serial) },
    involvedObject: { kind: about.kind, ...about.metadata },
    source: { component },
    reason,
    message,
    firstTimestamp: minutesAgo(since),
    lastTimestamp: minutesAgo(age),
  });

/** Each piece of advice's commands, as plain words. */
export const callsOf = ({ advice = [] }) => advice.flatMap(({ calls = [] }) => calls.map(({ args }) => args.join(' ')));
