apiVersion: apps/v1
kind: Deployment
metadata:
  name: hubbub-registry
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: registry}
  template:
    metadata:
      labels: {app.kubernetes.io/component: registry}
    spec:
      containers:
        - name: hubbub
          args: [run, --roles=registry]
          env:
            - {name: GOMEMLIMIT, value: 200MiB}
          resources:
            requests: {cpu: 50m, memory: 96Mi}
            limits: {memory: 256Mi}
      volumes:
        - name: kafka-user
          secret: {secretName: hubbub-registry}
        - name: data
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: hubbub-registry
spec:
  selector: {app.kubernetes.io/component: registry}
  ports:
    - {name: https, port: 8080, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hubbub-registry
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: registry}
