# The new pod may not share a node with an old one, and no old one goes until a new one is ready.
#   kubectl why-pending deployment/api -n shop --from examples/rollout-deadlock.yaml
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
  name: api
  namespace: shop
spec:
  replicas: 2
  selector: { matchLabels: { app: api } }
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxSurge: 25%, maxUnavailable: 25% }
  template:
    metadata: { labels: { app: api } }
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: { matchLabels: { app: api } }
      containers:
        - name: api
          image: registry.example.com/api:2
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: api-7d4b8f6c9
  namespace: shop
  annotations: { deployment.kubernetes.io/revision: '1' }
  ownerReferences: [{ apiVersion: apps/v1, kind: Deployment, name: api, controller: true }]
spec:
  replicas: 2
  selector: { matchLabels: { app: api, pod-template-hash: 7d4b8f6c9 } }
  template:
    metadata: { labels: { app: api, pod-template-hash: 7d4b8f6c9 } }
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: { matchLabels: { app: api } }
      containers:
        - name: api
          image: registry.example.com/api:1
---
apiVersion: v1
kind: Pod
metadata:
  name: api-7d4b8f6c9-4kx7p
  namespace: shop
  creationTimestamp: '2026-02-27T15:00:00Z'
  labels: { app: api, pod-template-hash: 7d4b8f6c9 }
  ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: api-7d4b8f6c9, controller: true }]
spec:
  nodeName: worker-1
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector: { matchLabels: { app: api } }
  containers:
    - name: api
      image: registry.example.com/api:1
status:
  phase: Running
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: v1
kind: Pod
metadata:
  name: api-7d4b8f6c9-m2q9d
  namespace: shop
  creationTimestamp: '2026-02-27T15:00:00Z'
  labels: { app: api, pod-template-hash: 7d4b8f6c9 }
  ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: api-7d4b8f6c9, controller: true }]
spec:
  nodeName: worker-2
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector: { matchLabels: { app: api } }
  containers:
    - name: api
      image: registry.example.com/api:1
status:
  phase: Running
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: api-59c6b7d8f
  namespace: shop
  annotations: { deployment.kubernetes.io/revision: '2' }
  ownerReferences: [{ apiVersion: apps/v1, kind: Deployment, name: api, controller: true }]
spec:
  replicas: 1
  selector: { matchLabels: { app: api, pod-template-hash: 59c6b7d8f } }
  template:
    metadata: { labels: { app: api, pod-template-hash: 59c6b7d8f } }
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: { matchLabels: { app: api } }
      containers:
        - name: api
          image: registry.example.com/api:2
---
apiVersion: v1
kind: Pod
metadata:
  name: api-59c6b7d8f-4kx7p
  namespace: shop
  creationTimestamp: '2026-03-02T09:46:00Z'
  labels: { app: api, pod-template-hash: 59c6b7d8f }
  ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: api-59c6b7d8f, controller: true }]
spec:
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector: { matchLabels: { app: api } }
  containers:
    - name: api
      image: registry.example.com/api:2
status:
  phase: Pending
  conditions:
    - type: PodScheduled
      status: 'False'
      reason: Unschedulable
      lastTransitionTime: '2026-03-02T09:46:00Z'
      message: >-
        0/2 nodes are available: 2 node(s) didn't match pod anti-affinity rules. no new claims to
        deallocate, preemption: 0/2 nodes are available: 2 No preemption victims found for incoming pod.
