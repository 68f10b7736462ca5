# A cluster with a pinned image, TLS for clients, limits on who may connect, and pods from another namespace.
apiVersion: knacos.io/v1alpha1
kind: NacosCluster
metadata:
  name: production
spec:
  replicas: 5
  image: registry.example.com/knacos:0.1.0
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {cpu: 2, memory: 1Gi}
  settings:
    log-format: json
  auth:
    adminSecret: nacos-admin  # kubectl create secret generic nacos-admin --from-file=password=FILE
  tls:
    secret: nacos-tls  # kubectl create secret tls nacos-tls --cert=FILE --key=FILE
  podSources:
    - namespace: shop  # kubectl label namespace shop knacos.io/watched-by=THIS_NAMESPACE
      groups: [DEFAULT_GROUP]
  networkPolicy:
    enabled: true
    clients:
      - namespaceSelector:
          matchLabels: {kubernetes.io/metadata.name: shop}
  serviceMonitor:
    enabled: true
    labels: {release: prometheus}
