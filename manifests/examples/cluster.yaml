# Three members, with generated passwords in the Secrets demo-admin and demo-client.
apiVersion: knacos.io/v1alpha1
kind: NacosCluster
metadata:
  name: demo
spec: {}
