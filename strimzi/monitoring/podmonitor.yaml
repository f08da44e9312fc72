apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: hubbub
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/name: hubbub}
  podMetricsEndpoints:
    - port: probes
      interval: 30s
