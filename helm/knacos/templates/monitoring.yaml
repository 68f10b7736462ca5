{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "knacos.wideName" . }}-dashboard
  namespace: {{ .Values.dashboard.namespace | default .Release.Namespace | quote }}
  labels:
    {{- merge (include "knacos.selector" . | fromYaml) .Values.dashboard.labels | toYaml | nindent 4 }}
  {{- with .Values.dashboard.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  knacos.json: |
    {{- .Files.Get "monitoring/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "knacos.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- include "knacos.alerts" . | nindent 2 }}
{{- else if .Values.alerts.configMap }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "knacos.name" . }}-alerts
  namespace: {{ .Values.alerts.namespace | default .Release.Namespace | quote }}
  labels:
    {{- include "knacos.selector" . | nindent 4 }}
data:
  knacos.yaml: |
    {{- include "knacos.alerts" . | nindent 4 }}
{{- end }}
