import { waitFor } from './wait.js';

const RBAC = 'rbac.authorization.k8s.io';
let count = 0;

/** A service account with these rights and no others. Returns `{ name, token, kubeconfig }`. */
export async function addUser(cluster, { rules, clusterRole, namespaces = {} }) {
  const { api } = cluster;
  const account = { name: `user-${++count}`, namespace: 'default' };
  const created = await api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: account });
  const { token } = (await api.call('POST', `${await api.pathOf(created)}/token`, { spec: {} })).status;
  const name = `system:serviceaccount:${account.namespace}:${account.name}`;

  const grants = [[undefined, clusterRole ?? rules], ...Object.entries(namespaces)];
  for (const [namespace, rights] of grants.filter(([, given]) => given)) {
    const [binding] = (await cluster.create(grant(name, account.name, namespace, rights))).slice(-1);
    await waitUntilInForce(api, name, binding);
  }
  return { name, token, kubeconfig: cluster.writeKubeconfig(account.name, { token }) };
}

/** `rights` is a list of rules, or the name of a ClusterRole. */
function grant(user, label, namespace, rights) {
  const rbac = (kind, metadata, rest) => ({ apiVersion: `${RBAC}/v1`, kind, metadata, ...rest });
  const isNamed = typeof rights === 'string';
  const role = isNamed ? rights : `${label}-${namespace ?? 'everywhere'}`;
  const binding = rbac(
    namespace ? 'RoleBinding' : 'ClusterRoleBinding',
    { name: label, namespace },
    {
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
      subjects: [{ apiGroup: RBAC, kind: 'User', name: user }],
    },
  );
  return isNamed ? [binding] : [rbac('ClusterRole', { name: role }, { rules: rights }), binding];
}

async function waitUntilInForce(api, user, { metadata: { namespace }, roleRef }) {
  const { rules } = await api.call('GET', `/apis/${RBAC}/v1/clusterroles/${roleRef.name}`);
  const rule = rules?.find(({ resources }) => resources);
  if (!rule) return;
  const [resource, subresource] = rule.resources[0].split('/');
  const [group, verb, name] = [rule.apiGroups[0], rule.verbs[0], rule.resourceNames?.[0]];
  const review = { spec: { user, resourceAttributes: { namespace, group, resource, subresource, verb, name } } };
  const ask = () => api.call('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', review);
  await waitFor(`the rights of ${user}`, async () => (await ask()).status.allowed);
}
