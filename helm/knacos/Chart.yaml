apiVersion: v2
name: knacos
description: The operator for Knacos, a Nacos-compatible service registry and config server
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
keywords: [nacos, service-discovery, configuration, operator]
