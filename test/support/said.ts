// What the cluster says in events, and what a finding says to run.
import { commandsFor } from '../../src/fixes/spell/commands.js';
import { minutesAgo, object } from './builders.js';

let serial = 0;

/** An event about an object, `first` seen and last seen so many `minutes` ago. A later call makes a later write. */
export const event = ({ kind, metadata }, reason, message = '', { minutes = 1, first = minutes, ...rest } = {}) =>
  object('Event', `event-${++serial}`, {
    metadata: { resourceVersion: String(serial) },
    involvedObject: { kind, namespace: metadata.namespace, name: metadata.name, uid: metadata.uid },
    reason,
    message,
    firstTimestamp: minutesAgo(first),
    lastTimestamp: minutesAgo(minutes),
    ...rest,
  });

/** An event that names its reporter. */
export const said = (about, component, reason, message, fields?) =>
  event(about, reason, message, { source: { component }, ...fields });

/** Each piece of advice's commands, as plain words. */
/** The words of each command that the advice gives, without kubectl's name, the namespace and quotes. */
export const callsOf = ({ advice = [] }) =>
  advice.flatMap(({ calls = [], edits = [] }) => [
    ...calls.map(({ args }) => args.join(' ')),
    ...commandsFor(edits, { connectionArgs: [] }).map((command) => command.replace(/^kubectl (-n \S+ )?|'/g, '')),
  ]);
