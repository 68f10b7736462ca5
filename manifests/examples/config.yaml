# Two configs of the cluster `demo`: one given in place, and one from a ConfigMap.
apiVersion: knacos.io/v1alpha1
kind: NacosConfig
metadata:
  name: orders
spec:
  cluster: demo
  dataId: orders.yaml
  type: yaml
  content: |
    timeout: 3s
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: billing
data:
  billing.properties: |
    currency=EUR
---
apiVersion: knacos.io/v1alpha1
kind: NacosConfig
metadata:
  name: billing
spec:
  cluster: demo
  dataId: billing.properties
  type: properties
  contentFrom:
    configMapKeyRef: {name: billing, key: billing.properties}
