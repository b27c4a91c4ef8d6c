# The cluster has enough free memory, but no one node has.
#   kubectl why-pending deployment/reports -n shop --from examples/fragmentation.yaml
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
  - { kind: PriorityClass, outcome: read }
  - { kind: PodDisruptionBudget, outcome: read }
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
apiVersion: v1
kind: Node
metadata:
  name: worker-3
  labels:
    kubernetes.io/hostname: worker-3
    pool: general
status:
  allocatable: { cpu: '4', memory: 16Gi, pods: '110' }
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
  namespace: shop
spec:
  replicas: 2
  selector: { matchLabels: { app: search } }
  template:
    metadata: { labels: { app: search } }
    spec:
      containers:
        - name: search
          image: registry.example.com/search:8
          resources:
            requests: { cpu: '1', memory: 11Gi }
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: search-6c8f7d9b5
  namespace: shop
  annotations: { deployment.kubernetes.io/revision: '1' }
  ownerReferences: [{ apiVersion: apps/v1, kind: Deployment, name: search, controller: true }]
spec:
  replicas: 2
  selector: { matchLabels: { app: search, pod-template-hash: 6c8f7d9b5 } }
  template:
    metadata: { labels: { app: search, pod-template-hash: 6c8f7d9b5 } }
    spec:
      containers:
        - name: search
          image: registry.example.com/search:8
          resources:
            requests: { cpu: '1', memory: 11Gi }
---
apiVersion: v1
kind: Pod
metadata:
  name: search-6c8f7d9b5-4kx7p
  namespace: shop
  creationTimestamp: '2026-02-27T15:00:00Z'
  labels: { app: search, pod-template-hash: 6c8f7d9b5 }
  ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: search-6c8f7d9b5, controller: true }]
spec:
  nodeName: worker-1
  containers:
    - name: search
      image: registry.example.com/search:8
      resources:
        requests: { cpu: '1', memory: 11Gi }
status:
  phase: Running
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: v1
kind: Pod
metadata:
  name: search-6c8f7d9b5-m2q9d
  namespace: shop
  creationTimestamp: '2026-02-27T15:00:00Z'
  labels: { app: search, pod-template-hash: 6c8f7d9b5 }
  ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: search-6c8f7d9b5, controller: true }]
spec:
  nodeName: worker-2
  containers:
    - name: search
      image: registry.example.com/search:8
      resources:
        requests: { cpu: '1', memory: 11Gi }
status:
  phase: Running
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
  namespace: shop
spec:
  replicas: 2
  selector: { matchLabels: { app: cart } }
  template:
    metadata: { labels: { app: cart } }
    spec:
      containers:
        - name: cart
          image: registry.example.com/cart:2
          resources:
            requests: { cpu: 500m, memory: 5Gi }
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: cart-84b6d5c7f
  namespace: shop
  annotations: { deployment.kubernetes.io/revision: '1' }
  ownerReferences: [{ apiVersion: apps/v1, kind: Deployment, name: cart, controller: true }]
spec:
  replicas: 2
  selector: { matchLabels: { app: cart, pod-template-hash: 84b6d5c7f } }
  template:
    metadata: { labels: { app: cart, pod-template-hash: 84b6d5c7f } }
    spec:
      containers:
        - name: cart
          image: registry.example.com/cart:2
          resources:
            requests: { cpu: 500m, memory: 5Gi }
---
apiVersion: v1
kind: Pod
metadata:
  name: cart-84b6d5c7f-4kx7p
  namespace: shop
  creationTimestamp: '2026-02-27T15:00:00Z'
  labels: { app: cart, pod-template-hash: 84b6d5c7f }
  ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: cart-84b6d5c7f, controller: true }]
spec:
  nodeName: worker-3
  containers:
    - name: cart
      image: registry.example.com/cart:2
      resources:
        requests: { cpu: 500m, memory: 5Gi }
status:
  phase: Running
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: v1
kind: Pod
metadata:
  name: cart-84b6d5c7f-m2q9d
  namespace: shop
  creationTimestamp: '2026-02-27T15:00:00Z'
  labels: { app: cart, pod-template-hash: 84b6d5c7f }
  ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: cart-84b6d5c7f, controller: true }]
spec:
  nodeName: worker-3
  containers:
    - name: cart
      image: registry.example.com/cart:2
      resources:
        requests: { cpu: 500m, memory: 5Gi }
status:
  phase: Running
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reports
  namespace: shop
spec:
  replicas: 1
  selector: { matchLabels: { app: reports } }
  template:
    metadata: { labels: { app: reports } }
    spec:
      containers:
        - name: reports
          image: registry.example.com/reports:1
          resources:
            requests: { cpu: '1', memory: 8Gi }
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: reports-5f7b9c6d8
  namespace: shop
  annotations: { deployment.kubernetes.io/revision: '1' }
  ownerReferences: [{ apiVersion: apps/v1, kind: Deployment, name: reports, controller: true }]
spec:
  replicas: 1
  selector: { matchLabels: { app: reports, pod-template-hash: 5f7b9c6d8 } }
  template:
    metadata: { labels: { app: reports, pod-template-hash: 5f7b9c6d8 } }
    spec:
      containers:
        - name: reports
          image: registry.example.com/reports:1
          resources:
            requests: { cpu: '1', memory: 8Gi }
---
apiVersion: v1
kind: Pod
metadata:
  name: reports-5f7b9c6d8-4kx7p
  namespace: shop
  creationTimestamp: '2026-03-02T09:46:00Z'
  labels: { app: reports, pod-template-hash: 5f7b9c6d8 }
  ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: reports-5f7b9c6d8, controller: true }]
spec:
  containers:
    - name: reports
      image: registry.example.com/reports:1
      resources:
        requests: { cpu: '1', memory: 8Gi }
status:
  phase: Pending
  conditions:
    - type: PodScheduled
      status: 'False'
      reason: Unschedulable
      lastTransitionTime: '2026-03-02T09:46:00Z'
      message: >-
        0/3 nodes are available: 3 Insufficient memory. no new claims to deallocate, preemption: 0/3 nodes
        are available: 3 No preemption victims found for incoming pod.
---
apiVersion: v1
kind: Namespace
metadata: { name: shop }
