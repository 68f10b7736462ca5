# Members that use a MySQL database, which may be empty or a Nacos's. docs/moving.md shows how to make the two Secrets.
apiVersion: knacos.io/v1alpha1
kind: NacosCluster
metadata:
  name: moved
spec:
  storage:
    type: mysql
    urlSecret: nacos-database
  auth:
    adminSecret: nacos-admin
