# The image holds the operator and the members. A new NacosCluster that names no image takes this one, and keeps it.
image:
  repository: localhost/knacos
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica leads, and the others stand by.
replicas: 2

# The only namespaces in which the operator works and has rights, pod sources included. Empty: all of them.
watchNamespaces: []

# Lets members read nodes, so that pod instances carry their zone. Has no effect with watchNamespaces.
nodeZones: true

logLevel: info
logFormat: text

# Further flags for knacos-controller.
extraArgs: []

resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 256Mi}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

# For the operator's own metrics. Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}

# A NacosCluster in the release's namespace. `kubectl explain nacoscluster.spec` describes its spec.
cluster:
  create: false
  name: demo
  spec: {}
