# Keys for k9s. Copy this file into its plugins folder, by default ~/.config/k9s/plugins/.
# Names reach the shell as arguments, never as part of its script.
plugins:
  why-pending:
    shortCut: Shift-Y
    description: Why pending
    scopes: [pods, deployments, statefulsets, daemonsets, replicasets, jobs, cronjobs]
    command: env
    args:
      - KUBECONFIG=$KUBECONFIG
      - sh
      - -c
      - kubectl why-pending "$@" 2>&1 | less -+F
      - sh
      - --context=$CONTEXT
      - --namespace=$NAMESPACE
      - $RESOURCE_NAME/$NAME
  why-pending-drain:
    shortCut: Shift-D
    description: Forecast drain
    scopes: [nodes]
    command: env
    args:
      - KUBECONFIG=$KUBECONFIG
      - sh
      - -c
      - kubectl why-pending "$@" 2>&1 | less -+F
      - sh
      - --context=$CONTEXT
      - --drain=$NAME
