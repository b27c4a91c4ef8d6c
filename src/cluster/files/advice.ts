const DUMPED_KINDS = [
  'nodes,pods,namespaces,events,deployments,replicasets,statefulsets,daemonsets,jobs,cronjobs',
  'pvc,pv,storageclasses,csinodes,csidrivers,csistoragecapacities,volumeattachments',
  'limitranges,resourcequotas,priorityclasses,runtimeclasses,pdb,leases',
].join();

export const MAKE_A_DUMP = `Make a usable dump with: kubectl get ${DUMPED_KINDS} -A -o yaml > dump.yaml`;

const RENDER_FIRST = 'Render it first: helm template CHART | kubectl why-pending -f -';

const MISTAKES: readonly (readonly [RegExp, string, string])[] = [
  [/^\s*Name: +\S+\r?\n *(Namespace|Roles|Labels|IsDefaultClass): /m, 'the text of kubectl describe', MAKE_A_DUMP],
  [/^\s*(NAME|NAMESPACE|LAST SEEN)\s+[A-Z][A-Z() -]+\r?$/m, "one of kubectl's tables", MAKE_A_DUMP],
  [/^(Error from server|error: |The connection to the server|Unable to connect)/m, "kubectl's error", MAKE_A_DUMP],
  [/\{\{-? *(\.Values|\.Release|\.Chart|include|template|if|range|with)\b/, 'a Helm template', RENDER_FIRST],
];

/** What text that holds no object is instead, when it is something that people give by mistake. */
export function recogniseMistake(text: string): { problem: string; nextStep: string } | undefined {
  const start = text.slice(0, 4096).replace(/\n\s*\n/g, '\n');
  const [, what, nextStep] = MISTAKES.find(([pattern]) => pattern.test(start)) ?? [];
  return what && nextStep ? { problem: `this is ${what}, not Kubernetes objects`, nextStep } : undefined;
}
