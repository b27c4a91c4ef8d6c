# Every filter passes, but the class's allowedTopologies has a key that the CSI driver does not report.
#   kubectl why-pending kafka-0 -n streams --from examples/allowed-topologies.yaml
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
  - { kind: Lease, outcome: read }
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
allowedTopologies:
  - matchLabelExpressions: [{ key: topology.kubernetes.io/zone, values: [ap-northeast-2a, ap-northeast-2c] }]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-kafka-0
  namespace: streams
  creationTimestamp: '2026-03-02T09:54:00Z'
  annotations:
    volume.kubernetes.io/selected-node: worker-a
    volume.kubernetes.io/storage-provisioner: ebs.csi.aws.com
spec:
  storageClassName: gp3
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 20Gi } }
status: { phase: Pending }
---
apiVersion: v1
kind: Event
metadata: { name: data-kafka-0.1, namespace: streams }
involvedObject: { kind: PersistentVolumeClaim, namespace: streams, name: data-kafka-0 }
type: Warning
reason: ProvisioningFailed
source: { component: ebs.csi.aws.com_ebs-csi-controller-0 }
count: 9
firstTimestamp: '2026-03-02T09:54:01Z'
lastTimestamp: '2026-03-02T09:58:00Z'
message: >-
  failed to provision volume with StorageClass "gp3": error generating accessibility requirements:
  topology map[topology.ebs.csi.aws.com/zone:ap-northeast-2a] from selected node "worker-a" is not in requisite:
  [map[topology.kubernetes.io/zone:ap-northeast-2a] map[topology.kubernetes.io/zone:ap-northeast-2c]]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: kafka
  namespace: streams
spec:
  replicas: 1
  selector: { matchLabels: { app: kafka } }
  serviceName: kafka
  template:
    metadata: { labels: { app: kafka } }
    spec:
      containers:
        - name: kafka
          image: apache/kafka:4.1.0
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
  name: kafka-0
  namespace: streams
  creationTimestamp: '2026-03-02T09:54:00Z'
  labels: { app: kafka }
  ownerReferences: [{ apiVersion: apps/v1, kind: StatefulSet, name: kafka, controller: true }]
spec:
  containers:
    - name: kafka
      image: apache/kafka:4.1.0
  volumes: [{ name: data, persistentVolumeClaim: { claimName: data-kafka-0 } }]
status:
  phase: Pending
