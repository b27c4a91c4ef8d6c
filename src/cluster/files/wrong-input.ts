import type { Instalment } from '../objects/instalments.js';
import { BrokenText, countLines } from '../objects/text-cursor.js';

const DUMPED_KINDS = [
  'nodes,pods,namespaces,events,deployments,replicasets,statefulsets,daemonsets,jobs,cronjobs,controllerrevisions,hpa',
  'pvc,pv,storageclasses,csinodes,csidrivers,csistoragecapacities,volumeattachments',
  'limitranges,resourcequotas,priorityclasses,runtimeclasses,pdb,leases,rc',
].join();

export const MAKE_A_DUMP = `Make a usable dump with: kubectl get ${DUMPED_KINDS} -A -o yaml > dump.yaml`;

export const RENDER_FIRST = 'Render it first: helm template CHART | kubectl why-pending -f -';

const REMOVE_IT = 'Remove it: the file may hold only the objects and comments.';

const MISTAKES: readonly (readonly [RegExp, string, string])[] = [
  [/^(PK\p{Cc}{2}|[^]{257}ustar)/u, 'an archive', 'Unpack it, and give the folder.'],
  [/^ *Name: +\S+\s*\n *(Namespace|Roles|Labels|IsDefaultClass): /m, 'the text of kubectl describe', MAKE_A_DUMP],
  [/^ *(NAME|NAMESPACE|LAST SEEN)[ \t]+[A-Z][A-Z() -]+\r?$/m, "one of kubectl's tables", MAKE_A_DUMP],
  [
    /^(Error from server|error: |The connection to the server|Unable to connect|E\d{4} \d\d:)/m,
    "kubectl's error",
    `Remove it, if the objects around it are all there.\n${MAKE_A_DUMP}`,
  ],
  [
    /^NAME: \S+\s+LAST DEPLOYED: /m,
    "Helm's report of a release",
    'Give the manifests alone: helm template CHART | kubectl why-pending -f -',
  ],
  // Within quotes, braces are only text.
  [
    /^[^#"'\n]*\{\{-? *(\.Values|\.Release|\.Chart|include|template|toYaml|if|range|with)\b/m,
    'a Helm template that was not rendered',
    RENDER_FIRST,
  ],
  [/^(?![\s#]).{0,80}[$%>#❯] *(kubectl|k|oc|helm|cat) |^[$%>❯] /m, 'a shell prompt', REMOVE_IT],
  // In the first column YAML has only keys, items, comments and brackets.
  [/^(?![\s#{}[\]"'?&!]|-(\s|$)|(<<|[\w./-]+) *:(\s|$)).+/m, 'prose or other text', `${REMOVE_IT} A key needs ": ".`],
];

/** What text that cannot be read is instead, when it is something that people give by mistake. */
export function recogniseMistake(source: Instalment): BrokenText | undefined {
  for (const [pattern, what, nextStep] of MISTAKES) {
    const at = source.text.search(pattern);
    if (at < 0) continue;
    const line = source.lineAt(countLines(source.text, at));
    return new BrokenText(line, `this is ${what}, not Kubernetes objects`, nextStep);
  }
  return undefined;
}
