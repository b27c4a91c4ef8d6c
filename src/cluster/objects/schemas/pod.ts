import * as v from 'valibot';
import type * as Kube from '../../../model/kube/index.js';
import { annotations, body, conditions, labels, labelSelector, nodeSelector, nodeSelectorTerm } from './meta.js';
import { withAnnotationsIfAny } from './meta.js';
import { claimTemplate, hostPath, inTreeDisks } from './storage.js';
import { notingUnknownFields } from './unknown-fields.js';
import type { OptionalFields, Schema } from './values.js';
import { flag, integer, list, mapped, partial, quantities, shape, text, texts, timestamp } from './values.js';

const resources = partial<Kube.Resources>({ requests: quantities, limits: quantities });
const named = partial<{ name?: string }>({ name: text });

function withOnlyBindMounts({ volumeMounts, ...container }: Kube.Container): Kube.Container {
  const kept = volumeMounts?.filter((mount) => mount.bindMountOptions?.length);
  return kept?.length ? { ...container, volumeMounts: kept } : container;
}

const containers = list(
  mapped(
    shape<Kube.Container>(
      { name: text },
      {
        image: text,
        resources,
        ports: list(partial({ containerPort: integer, hostPort: integer, hostIP: text, protocol: text })),
        restartPolicy: text,
        restartPolicyRules: list(partial({ action: text })),
        volumeMounts: list(shape({ name: text }, { bindMountOptions: texts })),
      },
    ),
    withOnlyBindMounts,
  ),
);

export const tolerations = list(
  partial<Kube.Toleration>({ key: text, operator: text, value: text, effect: text, tolerationSeconds: integer }),
);

const podAffinityTerm = shape<Kube.PodAffinityTerm>(
  { topologyKey: text },
  {
    labelSelector,
    namespaces: texts,
    namespaceSelector: labelSelector,
    matchLabelKeys: texts,
    mismatchLabelKeys: texts,
  },
);

const podAffinity = partial<Kube.PodAffinity>({
  requiredDuringSchedulingIgnoredDuringExecution: list(podAffinityTerm),
  preferredDuringSchedulingIgnoredDuringExecution: list(shape({ weight: integer, podAffinityTerm }, {})),
});

const affinity = partial<Kube.Affinity>({
  nodeAffinity: partial({
    requiredDuringSchedulingIgnoredDuringExecution: nodeSelector,
    preferredDuringSchedulingIgnoredDuringExecution: list(shape({ weight: integer, preference: nodeSelectorTerm }, {})),
  }),
  podAffinity,
  podAntiAffinity: podAffinity,
});

const spreadConstraint = shape<Kube.SpreadConstraint>(
  { topologyKey: text, maxSkew: integer, whenUnsatisfiable: text },
  { labelSelector, minDomains: integer, nodeAffinityPolicy: text, nodeTaintsPolicy: text, matchLabelKeys: texts },
);

const volume = shape<Kube.Volume>(
  { name: text },
  {
    ...inTreeDisks,
    persistentVolumeClaim: shape({ claimName: text }, { readOnly: flag }),
    ephemeral: partial({ volumeClaimTemplate: claimTemplate }),
    iscsi: shape({ iqn: text }, { readOnly: flag }),
    rbd: shape({ image: text }, { monitors: texts, pool: text, readOnly: flag }),
    csi: shape({ driver: text }, {}),
    hostPath,
    emptyDir: partial({ medium: text }),
    configMap: named,
    secret: partial({ secretName: text }),
    image: partial({ reference: text }),
  },
);

const specOptions: OptionalFields<Kube.PodSpec> = {
  initContainers: containers,
  resources,
  overhead: quantities,
  nodeName: text,
  nodeSelector: labels,
  affinity,
  tolerations,
  topologySpreadConstraints: list(spreadConstraint),
  volumes: list(volume),
  resourceClaims: list(shape({ name: text }, { resourceClaimName: text, resourceClaimTemplateName: text })),
  schedulerName: text,
  schedulingGates: list(shape({ name: text }, {})),
  priority: integer,
  priorityClassName: text,
  preemptionPolicy: text,
  runtimeClassName: text,
  serviceAccountName: text,
  imagePullSecrets: list(named),
  hostNetwork: flag,
  hostUsers: flag,
  workloadRef: named,
  schedulingGroup: partial({ podGroupName: text }),
  unknownFields: texts,
};

const podSpec: Schema<Kube.PodSpec> = v.pipe(
  v.unknown(),
  v.transform(notingUnknownFields({ containers, ...specOptions })),
  shape<Kube.PodSpec>({ containers: v.pipe(containers, v.minLength(1, 'must hold a container')) }, specOptions),
);

const containerState = partial<Kube.ContainerState>({
  waiting: partial({ reason: text, message: text }),
  running: partial({ startedAt: timestamp }),
  terminated: partial({ exitCode: integer, reason: text }),
});

const containerStatuses = list(
  shape<Kube.ContainerStatus>(
    { name: text },
    {
      ready: flag,
      started: flag,
      restartCount: integer,
      state: containerState,
      lastState: containerState,
      resources,
      allocatedResources: quantities,
    },
  ),
);

const podStatus = partial<Kube.PodStatus>({
  phase: text,
  reason: text,
  message: text,
  startTime: timestamp,
  nominatedNodeName: text,
  conditions,
  containerStatuses,
  initContainerStatuses: containerStatuses,
  resources,
  allocatedResources: quantities,
  resourceClaimStatuses: list(shape({ name: text }, { resourceClaimName: text })),
});

export const pod = body<Kube.Pod>({ spec: podSpec }, { status: podStatus });

export const podTemplate = shape<Kube.PodTemplate>(
  { spec: podSpec },
  { metadata: withAnnotationsIfAny(partial({ labels, annotations })) },
);
