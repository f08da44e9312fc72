apiVersion: apps/v1
kind: Deployment
metadata:
  name: hubbub-gateway
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/component: gateway}
    spec:
      containers:
        - name: hubbub
          args: [run, --roles=gateway]
          env:
            - {name: GOMEMLIMIT, value: 1200MiB}
            - name: HUBBUB_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: hubbub-database, key: url, optional: true}
          resources:
            requests: {cpu: 200m, memory: 256Mi}
            limits: {memory: 1536Mi}
      volumes:
        - name: kafka-user
          secret: {secretName: hubbub-gateway}
        - name: data
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: hubbub-gateway
spec:
  selector: {app.kubernetes.io/component: gateway}
  ports:
    - {name: https, port: 8080, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hubbub-gateway
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
