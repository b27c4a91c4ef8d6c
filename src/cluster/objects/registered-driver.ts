import { ANNOTATION } from '../../model/annotations.js';
import type { DaemonSet } from '../../model/kube/index.js';
import { valueAt } from '../../model/kube/values.js';

const REGISTRATION_FLAG = /kubelet-registration-path[= ]+["']?([^\s"']+)/;
/** A CSI driver keeps its socket in a folder of the kubelet's that is, by convention, named after it. */
const PLUGIN_FOLDER = /[\\/]plugins[\\/]+(?!kubernetes\.io\b)([a-z\d][\w.-]*)(?:[\\/]|$)/i;

const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

function registrationPath(container: unknown): string | undefined {
  const words = ['command', 'args'].flatMap((field) => itemsOf(valueAt(container, field)));
  const path = REGISTRATION_FLAG.exec(words.filter((word) => typeof word === 'string').join(' '))?.[1];
  return path?.replace(/\$\((\w+)\)/g, (reference, name) => {
    const variable = itemsOf(valueAt(container, 'env')).find((entry) => valueAt(entry, 'name') === name);
    const value = valueAt(variable, 'value');
    return typeof value === 'string' ? value : reference;
  });
}

/** Notes which CSI driver a DaemonSet registers, which only the arguments that are being dropped may tell. */
export function withDriverNote(daemonSet: DaemonSet, raw: unknown): DaemonSet {
  const { metadata, spec } = daemonSet;
  const paths = [
    ...itemsOf(valueAt(raw, 'spec', 'template', 'spec', 'containers')).map(registrationPath),
    ...(spec.template.spec.volumes ?? []).map(({ hostPath }) => hostPath?.path).filter((at) => at?.includes('kubelet')),
  ];
  const driver = paths.map((path) => PLUGIN_FOLDER.exec(path ?? '')?.[1]).find(Boolean);
  if (!driver) return daemonSet;
  const annotations = { [ANNOTATION.registersDriver]: driver, ...metadata.annotations };
  return { ...daemonSet, metadata: { ...metadata, annotations } };
}
