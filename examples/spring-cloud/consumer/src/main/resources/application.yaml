# The server's address and the login come from the environment: see kubernetes.yaml.
spring:
  application:
    name: front
  cloud:
    loadbalancer:
      cache:
        enabled: false  # The SDK's own list is kept current by pushes. This cache would hold it back for 35 s.
