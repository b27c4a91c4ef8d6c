# The only node with a GPU has a taint that the pod does not tolerate.
#   kubectl why-pending train-0 -n ml --from examples/taint.yaml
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
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels:
    kubernetes.io/hostname: gpu-1
    pool: gpu
spec:
  taints: [{ key: dedicated, value: gpu, effect: NoSchedule }]
status:
  allocatable: { cpu: '16', memory: 64Gi, pods: '110', nvidia.com/gpu: '4' }
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: v1
kind: Node
metadata:
  name: worker-1
  labels:
    kubernetes.io/hostname: worker-1
    pool: general
status:
  allocatable: { cpu: '4', memory: 16Gi, pods: '110' }
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: v1
kind: Node
metadata:
  name: worker-2
  labels:
    kubernetes.io/hostname: worker-2
    pool: general
status:
  allocatable: { cpu: '4', memory: 16Gi, pods: '110' }
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: train
  namespace: ml
spec:
  replicas: 1
  selector: { matchLabels: { app: train } }
  serviceName: train
  template:
    metadata: { labels: { app: train } }
    spec:
      containers:
        - name: train
          image: registry.example.com/train:3
          resources:
            requests: { cpu: '2', nvidia.com/gpu: '1' }
            limits: { nvidia.com/gpu: '1' }
---
apiVersion: v1
kind: Pod
metadata:
  name: train-0
  namespace: ml
  creationTimestamp: '2026-03-02T09:46:00Z'
  labels: { app: train }
  ownerReferences: [{ apiVersion: apps/v1, kind: StatefulSet, name: train, controller: true }]
spec:
  containers:
    - name: train
      image: registry.example.com/train:3
      resources:
        requests: { cpu: '2', nvidia.com/gpu: '1' }
        limits: { nvidia.com/gpu: '1' }
status:
  phase: Pending
  conditions:
    - type: PodScheduled
      status: 'False'
      reason: Unschedulable
      lastTransitionTime: '2026-03-02T09:46:00Z'
      message: >-
        0/3 nodes are available: 1 node(s) had untolerated taint(s), 2 Insufficient nvidia.com/gpu. no new
        claims to deallocate, preemption: 0/3 nodes are available: 3 Preemption is not helpful for
        scheduling.
