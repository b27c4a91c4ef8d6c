import { object } from '../../support/builders.js';

const SELECTED_NODE = 'volume.kubernetes.io/selected-node';
const WANTED_PROVISIONER = 'volume.kubernetes.io/storage-provisioner';

/**
 * Stands in for every CSI driver's external-provisioner. It serves a claim from a node whose CSINode lists the
 * driver, and knows that node only by the topology keys listed there.
 */
export async function tendClaim(api, claim) {
  // The volume controller sets this when the claim's turn has come, and follows CSI migration in doing so.
  const { [WANTED_PROVISIONER]: driver, [SELECTED_NODE]: selected } = claim.metadata.annotations ?? {};
  if (!driver || claim.spec.volumeName || claim.metadata.deletionTimestamp) return;
  const storageClass = await api.get('StorageClass', claim.spec.storageClassName ?? '');
  if (!storageClass || (!selected && storageClass.volumeBindingMode !== 'Immediate')) return;

  const terms = allowedTerms(storageClass, driver);
  const sites = (await sitesOf(api, driver)).filter(({ node }) => !selected || node === selected);
  const site = sites.find(({ topology }) => isAllowed(topology, terms));
  if (site) await api.create(volumeFor(claim, driver, site.topology));
  else if (selected && sites.length > 0) await api.create(refusal(claim, driver, sites[0], terms));
}

/** The real one translates an in-tree class's keys; this one takes such a class as allowing all. */
const allowedTerms = ({ provisioner, allowedTopologies = [] }, driver) =>
  provisioner === driver ? allowedTopologies.map((term) => term.matchLabelExpressions) : [];

const isAllowed = (topology, terms) =>
  topology.size === 0 ||
  terms.length === 0 ||
  terms.some((term) => term.every(({ key, values }) => values.includes(topology.get(key))));

async function sitesOf(api, driver) {
  const labels = new Map((await api.list('Node')).map(({ metadata }) => [metadata.name, metadata.labels ?? {}]));
  return (await api.list('CSINode')).flatMap(({ metadata: { name: node }, spec }) => {
    const registration = spec.drivers?.find(({ name }) => name === driver);
    if (!registration || !labels.has(node)) return [];
    const keys = (registration.topologyKeys ?? []).toSorted();
    if (keys.some((key) => labels.get(node)[key] === undefined)) return [];
    return [{ node, topology: new Map(keys.map((key) => [key, labels.get(node)[key]])) }];
  });
}

const referenceTo = ({ apiVersion, kind, metadata: { namespace, name, uid } }) => ({
  apiVersion,
  kind,
  namespace,
  name,
  uid,
});

function volumeFor(claim, driver, topology) {
  const { accessModes, resources, storageClassName, volumeMode } = claim.spec;
  const matchExpressions = [...topology].map(([key, value]) => ({ key, operator: 'In', values: [value] }));
  return object('PersistentVolume', `pvc-${claim.metadata.uid}`, {
    spec: {
      accessModes,
      storageClassName,
      volumeMode,
      capacity: resources.requests,
      claimRef: referenceTo(claim),
      csi: { driver, volumeHandle: claim.metadata.uid },
      ...(topology.size > 0 && { nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } } }),
    },
  });
}

/** Named after the claim and the node, so that it is recorded once. */
function refusal(claim, driver, { node, topology }, terms) {
  const goMap = (pairs) => `map[${pairs.map((pair) => pair.join(':')).join(' ')}]`;
  const requisite = terms.flat().flatMap(({ key, values }) => values.map((value) => goMap([[key, value]])));
  const now = new Date().toISOString();
  return object('Event', `${claim.metadata.namespace}/${claim.metadata.uid}.${node}`, {
    type: 'Warning',
    reason: 'ProvisioningFailed',
    involvedObject: referenceTo(claim),
    source: { component: `${driver}_controller` },
    count: 1,
    firstTimestamp: now,
    lastTimestamp: now,
    message:
      `failed to provision volume with StorageClass "${claim.spec.storageClassName}": ` +
      `error generating accessibility requirements: topology ${goMap([...topology])} ` +
      `from selected node "${node}" is not in requisite: [${requisite.join(' ')}]`,
  });
}
