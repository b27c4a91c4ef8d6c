# The pod's volume is in one zone, and its nodeSelector allows only a node in another.
#   kubectl why-pending pg-0 -n data --from examples/volume-zone.yaml
apiVersion: why-pending/v1
kind: SnapshotInfo
metadata: { name: snapshot }
formatVersion: 1
savedAt: '2026-03-02T10:00:00Z'
serverVersion: v1.34.3
context: prod
reads:
  - { kind: Node, outcome: read }
  - { kind: Pod, outcome: read }
  - { kind: Event, outcome: read }
  - { kind: StatefulSet, outcome: read }
  - { kind: DaemonSet, outcome: read }
  - { kind: LimitRange, outcome: read }
  - { kind: ResourceQuota, outcome: read }
  - { kind: PersistentVolumeClaim, outcome: read }
  - { kind: PersistentVolume, outcome: read }
  - { kind: StorageClass, outcome: read }
  - { kind: CSINode, outcome: read }
  - { kind: CSIDriver, outcome: read }
  - { kind: CSIStorageCapacity, outcome: read }
  - { kind: VolumeAttachment, outcome: read }
---
apiVersion: v1
kind: Node
metadata:
  name: worker-a
  labels:
    kubernetes.io/hostname: worker-a
    topology.kubernetes.io/zone: ap-northeast-2a
    topology.ebs.csi.aws.com/zone: ap-northeast-2a
status:
  allocatable: { cpu: '4', memory: 16Gi, pods: '110' }
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: v1
kind: Node
metadata:
  name: worker-c
  labels:
    kubernetes.io/hostname: worker-c
    topology.kubernetes.io/zone: ap-northeast-2c
    topology.ebs.csi.aws.com/zone: ap-northeast-2c
    role: db
status:
  allocatable: { cpu: '4', memory: 16Gi, pods: '110' }
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: { name: worker-a }
spec:
  drivers: [{ name: ebs.csi.aws.com, nodeID: i-0a, topologyKeys: [topology.ebs.csi.aws.com/zone] }]
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: { name: worker-c }
spec:
  drivers: [{ name: ebs.csi.aws.com, nodeID: i-0c, topologyKeys: [topology.ebs.csi.aws.com/zone] }]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: { name: gp3 }
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: pv-pg }
spec:
  storageClassName: gp3
  accessModes: [ReadWriteOnce]
  capacity: { storage: 20Gi }
  csi: { driver: ebs.csi.aws.com, volumeHandle: vol-0a1b2c }
  claimRef: { namespace: data, name: data-pg-0 }
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{ key: topology.ebs.csi.aws.com/zone, operator: In, values: [ap-northeast-2a] }]
status: { phase: Bound }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-pg-0
  namespace: data
  annotations: { pv.kubernetes.io/bind-completed: 'yes' }
spec:
  volumeName: pv-pg
  storageClassName: gp3
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 20Gi } }
status: { phase: Bound }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: pg
  namespace: data
spec:
  replicas: 1
  selector: { matchLabels: { app: pg } }
  serviceName: pg
  template:
    metadata: { labels: { app: pg } }
    spec:
      nodeSelector: { role: db }
      containers:
        - name: pg
          image: postgres:17
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        storageClassName: gp3
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 20Gi } }
---
apiVersion: v1
kind: Pod
metadata:
  name: pg-0
  namespace: data
  creationTimestamp: '2026-03-02T09:46:00Z'
  labels: { app: pg }
  ownerReferences: [{ apiVersion: apps/v1, kind: StatefulSet, name: pg, controller: true }]
spec:
  nodeSelector: { role: db }
  containers:
    - name: pg
      image: postgres:17
  volumes: [{ name: data, persistentVolumeClaim: { claimName: data-pg-0 } }]
status:
  phase: Pending
  conditions:
    - type: PodScheduled
      status: 'False'
      reason: Unschedulable
      lastTransitionTime: '2026-03-02T09:46:00Z'
      message: >-
        0/2 nodes are available: 1 node(s) didn't match PersistentVolume's node affinity, 1 node(s) didn't
        match Pod's node affinity/selector. no new claims to deallocate, preemption: 0/2 nodes are
        available: 2 Preemption is not helpful for scheduling.
