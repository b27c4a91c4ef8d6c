# Four workloads are stuck, for three reasons.
#   kubectl why-pending -A --from examples/triage.yaml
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
  - { kind: Deployment, outcome: read }
  - { kind: ReplicaSet, outcome: read }
  - { kind: LimitRange, outcome: read }
  - { kind: ResourceQuota, outcome: read }
  - { kind: StatefulSet, outcome: read }
  - { kind: DaemonSet, outcome: read }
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
kind: Deployment
metadata:
  name: embed
  namespace: ml
spec:
  replicas: 2
  selector: { matchLabels: { app: embed } }
  template:
    metadata: { labels: { app: embed } }
    spec:
      containers:
        - name: embed
          image: registry.example.com/embed:3
          resources:
            requests: { cpu: '2', nvidia.com/gpu: '1' }
            limits: { nvidia.com/gpu: '1' }
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: embed-6b9d8c7f5
  namespace: ml
  annotations: { deployment.kubernetes.io/revision: '1' }
  ownerReferences: [{ apiVersion: apps/v1, kind: Deployment, name: embed, controller: true }]
spec:
  replicas: 2
  selector: { matchLabels: { app: embed, pod-template-hash: 6b9d8c7f5 } }
  template:
    metadata: { labels: { app: embed, pod-template-hash: 6b9d8c7f5 } }
    spec:
      containers:
        - name: embed
          image: registry.example.com/embed:3
          resources:
            requests: { cpu: '2', nvidia.com/gpu: '1' }
            limits: { nvidia.com/gpu: '1' }
---
apiVersion: v1
kind: Pod
metadata:
  name: embed-6b9d8c7f5-4kx7p
  namespace: ml
  creationTimestamp: '2026-03-02T09:20:00Z'
  labels: { app: embed, pod-template-hash: 6b9d8c7f5 }
  ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: embed-6b9d8c7f5, controller: true }]
spec:
  containers:
    - name: embed
      image: registry.example.com/embed:3
      resources:
        requests: { cpu: '2', nvidia.com/gpu: '1' }
        limits: { nvidia.com/gpu: '1' }
status:
  phase: Pending
  conditions:
    - type: PodScheduled
      status: 'False'
      reason: Unschedulable
      lastTransitionTime: '2026-03-02T09:20:00Z'
      message: >-
        0/3 nodes are available: 1 node(s) had untolerated taint(s), 2 Insufficient nvidia.com/gpu. no new
        claims to deallocate, preemption: 0/3 nodes are available: 3 Preemption is not helpful for
        scheduling.
---
apiVersion: v1
kind: Pod
metadata:
  name: embed-6b9d8c7f5-m2q9d
  namespace: ml
  creationTimestamp: '2026-03-02T09:20:00Z'
  labels: { app: embed, pod-template-hash: 6b9d8c7f5 }
  ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: embed-6b9d8c7f5, controller: true }]
spec:
  containers:
    - name: embed
      image: registry.example.com/embed:3
      resources:
        requests: { cpu: '2', nvidia.com/gpu: '1' }
        limits: { nvidia.com/gpu: '1' }
status:
  phase: Pending
  conditions:
    - type: PodScheduled
      status: 'False'
      reason: Unschedulable
      lastTransitionTime: '2026-03-02T09:20:00Z'
      message: >-
        0/3 nodes are available: 1 node(s) had untolerated taint(s), 2 Insufficient nvidia.com/gpu. no new
        claims to deallocate, preemption: 0/3 nodes are available: 3 Preemption is not helpful for
        scheduling.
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
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 2
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      nodeSelector: { pool: genral }
      containers:
        - name: web
          image: registry.example.com/web:5
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web-7c5d9f8b6
  namespace: shop
  annotations: { deployment.kubernetes.io/revision: '1' }
  ownerReferences: [{ apiVersion: apps/v1, kind: Deployment, name: web, controller: true }]
spec:
  replicas: 2
  selector: { matchLabels: { app: web, pod-template-hash: 7c5d9f8b6 } }
  template:
    metadata: { labels: { app: web, pod-template-hash: 7c5d9f8b6 } }
    spec:
      nodeSelector: { pool: genral }
      containers:
        - name: web
          image: registry.example.com/web:5
---
apiVersion: v1
kind: Pod
metadata:
  name: web-7c5d9f8b6-4kx7p
  namespace: shop
  creationTimestamp: '2026-03-02T09:57:00Z'
  labels: { app: web, pod-template-hash: 7c5d9f8b6 }
  ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: web-7c5d9f8b6, controller: true }]
spec:
  nodeSelector: { pool: genral }
  containers:
    - name: web
      image: registry.example.com/web:5
status:
  phase: Pending
  conditions:
    - type: PodScheduled
      status: 'False'
      reason: Unschedulable
      lastTransitionTime: '2026-03-02T09:57:00Z'
      message: >-
        0/3 nodes are available: 1 node(s) had untolerated taint(s), 2 node(s) didn't match Pod's node
        affinity/selector. no new claims to deallocate, preemption: 0/3 nodes are available: 3 Preemption is
        not helpful for scheduling.
---
apiVersion: v1
kind: Pod
metadata:
  name: web-7c5d9f8b6-m2q9d
  namespace: shop
  creationTimestamp: '2026-03-02T09:57:00Z'
  labels: { app: web, pod-template-hash: 7c5d9f8b6 }
  ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: web-7c5d9f8b6, controller: true }]
spec:
  nodeSelector: { pool: genral }
  containers:
    - name: web
      image: registry.example.com/web:5
status:
  phase: Pending
  conditions:
    - type: PodScheduled
      status: 'False'
      reason: Unschedulable
      lastTransitionTime: '2026-03-02T09:57:00Z'
      message: >-
        0/3 nodes are available: 1 node(s) had untolerated taint(s), 2 node(s) didn't match Pod's node
        affinity/selector. no new claims to deallocate, preemption: 0/3 nodes are available: 3 Preemption is
        not helpful for scheduling.
---
apiVersion: v1
kind: Pod
metadata:
  name: backfill
  namespace: tools
  creationTimestamp: '2026-03-02T09:51:00Z'
  labels: { app: backfill }
spec:
  containers:
    - name: backfill
      image: registry.example.com/backfill:1
      resources:
        requests: { cpu: '500' }
status:
  phase: Pending
  conditions:
    - type: PodScheduled
      status: 'False'
      reason: Unschedulable
      lastTransitionTime: '2026-03-02T09:51:00Z'
      message: >-
        0/3 nodes are available: 1 node(s) had untolerated taint(s), 2 Insufficient cpu. no new claims to
        deallocate, preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.
