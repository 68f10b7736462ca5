{{- if .Values.cluster.create }}
{{- if and .Values.watchNamespaces (not (has .Release.Namespace .Values.watchNamespaces)) }}
{{- fail (printf "cluster.create makes a NacosCluster in %s, so add that to watchNamespaces" .Release.Namespace) }}
{{- end }}
apiVersion: knacos.io/v1alpha1
kind: NacosCluster
metadata:
  name: {{ .Values.cluster.name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  {{- if eq (get .Values.cluster.spec "deletionPolicy") "Delete" }}
  annotations:
    # Deleting this cluster deletes its data, and `helm uninstall` never does that.
    helm.sh/resource-policy: keep
  {{- end }}
spec:
  {{- /* Members run the operator's image by default, so they need its pull secrets too. */}}
  {{- $inherited := ternary dict (pick .Values "imagePullSecrets") (empty .Values.imagePullSecrets) }}
  {{- if and .Values.serviceMonitor.enabled (not (hasKey .Values.cluster.spec "serviceMonitor")) }}
  {{- $_ := set $inherited "serviceMonitor" .Values.serviceMonitor }}
  {{- end }}
  {{- merge (deepCopy .Values.cluster.spec) $inherited | toYaml | nindent 2 }}
{{- end }}
