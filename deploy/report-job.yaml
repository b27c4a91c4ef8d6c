# Writes a Markdown report on the whole cluster to its log. Needs cluster-role.yaml, and an image: see docs/on-call.md.
apiVersion: v1
kind: Namespace
metadata:
  name: why-pending
  labels: { pod-security.kubernetes.io/enforce: restricted }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: why-pending, namespace: why-pending }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: why-pending-report }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: why-pending }
subjects:
  - { kind: ServiceAccount, name: why-pending, namespace: why-pending }
---
apiVersion: batch/v1
kind: Job
metadata: { name: report, namespace: why-pending }
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      serviceAccountName: why-pending
      restartPolicy: Never
      securityContext: { runAsNonRoot: true, runAsUser: 65534, seccompProfile: { type: RuntimeDefault } }
      containers:
        # It requests nothing, so that it gets a node in a full cluster.
        - name: report
          image: registry.example.com/why-pending
          # Exit 1 is a report of something stuck, and no failure of this Job.
          command: [sh, -c, 'kubectl-why-pending -A -o markdown || [ $? = 1 ]']
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
