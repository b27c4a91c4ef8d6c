// The ends of containers' logs. They are masked as they are read, and only the lines that are quoted are kept.
import { flag, mapping, required, text, texts, type Output } from './kube/values.js';

export const logTail = mapping({
  namespace: required(text),
  pod: required(text),
  container: required(text),
  /** Of the run before this one. */
  previous: flag,
  outcome: required(text),
  detail: text,
  /** Oldest first. Each starts with the time that the kubelet gave it. */
  lines: required(texts),
});

export type LogTail = Output<typeof logTail>;
export type LogNeed = Pick<LogTail, 'namespace' | 'pod' | 'container' | 'previous'>;

export const logKey = ({ namespace, pod, container }: LogNeed): string => `${namespace}/${pod}/${container}`;
