# The label scope is for router shards: see docs/deploy.md.
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: hubbub
  labels: {scope: external}
  annotations:
    # How long a WebSocket may be idle. The gateway pings every 20 seconds.
    haproxy.router.openshift.io/timeout-tunnel: 1h
    haproxy.router.openshift.io/balance: leastconn
spec:
  host: PAGE_HOST
  to: {kind: Service, name: hubbub-gateway}
  port: {targetPort: https}
  tls:
    termination: reencrypt
    insecureEdgeTerminationPolicy: Redirect
    externalCertificate: {name: hubbub-page-tls}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: hubbub-events
  labels: {scope: external}
spec:
  host: PAGE_HOST
  path: /events
  to: {kind: Service, name: hubbub-inbox}
  port: {targetPort: https}
  tls:
    termination: reencrypt
    externalCertificate: {name: hubbub-page-tls}
---
# Passthrough keeps HTTP/2 and client certificates intact.
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: hubbub-grpc
  labels: {scope: external}
  annotations:
    haproxy.router.openshift.io/timeout: 1h
spec:
  host: GRPC_HOST
  to: {kind: Service, name: hubbub-subscriptions}
  port: {targetPort: grpc}
  tls: {termination: passthrough}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: hubbub-connectors
  labels: {scope: internal}
spec:
  to: {kind: Service, name: hubbub-connectors}
  port: {targetPort: https}
  tls: {termination: reencrypt}
