# All that kubectl why-pending reads. `watch` is used only by --watch.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: why-pending
rules:
  - apiGroups: ['']
    resources:
      - events
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - resourcequotas
      - serviceaccounts
      - services
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [podgroups, priorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [get, list, watch]
  # Only for -f, --drain and --audit, to see that a ConfigMap exists. No data is asked for, but RBAC cannot grant less.
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [get]
  # Only to quote a driver, agent or init container that has failed the pod. A log may hold what the mask misses: to
  # keep logs closed, leave this rule out, or pass --no-logs.
  - apiGroups: ['']
    resources: [pods/log]
    verbs: [get]
  # Only to show requests against use.
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [list]
  # These matter only where the Cluster Autoscaler, Karpenter or Kueue is installed.
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims, nodepools]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [get, list, watch]
