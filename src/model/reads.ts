import type { Kind } from './kinds.js';

/** Something to read: all objects of a kind, narrowed by whichever fields are set. */
export interface Need {
  kind: Kind;
  namespace?: string;
  name?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

/** `read` includes a named object that does not exist. `notServed` means that there are none of the kind. */
export type ReadOutcome = 'read' | 'notServed' | 'forbidden' | 'failed' | 'notInDump';

export interface Read extends Need {
  outcome: ReadOutcome;
  detail?: string;
}

/** Finished pods hold nothing, so a list without them is whole as far as scheduling goes. */
export const UNFINISHED_PODS = 'status.phase!=Succeeded,status.phase!=Failed';

export const succeeded = (read: Read): boolean => read.outcome === 'read' || read.outcome === 'notServed';

export const NARROWING = ['namespace', 'name', 'labelSelector', 'fieldSelector'] as const;

/** Whether reading `wider` yields everything that `need` asks for. */
export const covers = (wider: Need, need: Need): boolean =>
  wider.kind === need.kind && NARROWING.every((field) => wider[field] === undefined || wider[field] === need[field]);

/** The same for needs that ask for the same objects in the same way. */
export const needKey = ({ kind, namespace, name, labelSelector, fieldSelector }: Need): string =>
  JSON.stringify([kind, namespace, name, labelSelector, fieldSelector]);

export const podsIn = (namespace: string | undefined): Need => ({
  kind: 'Pod',
  namespace,
  fieldSelector: UNFINISHED_PODS,
});

export const eventsOf = (name: string, namespace: string | undefined): Need => ({
  kind: 'Event',
  namespace,
  fieldSelector: `involvedObject.name=${name}`,
});

export const all = (kinds: readonly Kind[], namespace?: string): Need[] => kinds.map((kind) => ({ kind, namespace }));
