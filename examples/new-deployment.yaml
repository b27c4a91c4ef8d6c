# Not deployed yet. Would all of its replicas fit?
#   kubectl why-pending -f examples/new-deployment.yaml --from examples/fragmentation.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: thumbnails
  namespace: shop
spec:
  replicas: 4
  selector: { matchLabels: { app: thumbnails } }
  template:
    metadata: { labels: { app: thumbnails } }
    spec:
      containers:
        - name: thumbnails
          image: registry.example.com/thumbnails:1
          resources:
            requests: { cpu: 500m, memory: 4Gi }
