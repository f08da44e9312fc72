# Events wait in SQLite on the volume. With the Secret hubbub-database they wait in
# PostgreSQL, and only then do several replicas recognise each other's repeats.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hubbub-inbox
spec:
  replicas: 1
  serviceName: hubbub-inbox
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/component: inbox}
  template:
    metadata:
      labels: {app.kubernetes.io/component: inbox}
    spec:
      containers:
        - name: hubbub
          args: [run, --roles=inbox]
          env:
            - {name: GOMEMLIMIT, value: 400MiB}
            - name: HUBBUB_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: hubbub-database, key: url, optional: true}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
      volumes:
        - name: kafka-user
          secret: {secretName: hubbub-inbox}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: hubbub-inbox
spec:
  selector: {app.kubernetes.io/component: inbox}
  ports:
    - {name: https, port: 8080, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hubbub-inbox
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: inbox}
