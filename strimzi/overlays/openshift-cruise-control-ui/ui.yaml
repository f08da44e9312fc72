apiVersion: apps/v1
kind: Deployment
metadata:
  name: cruise-control-ui
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: cruise-control-ui}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cruise-control-ui}
    spec:
      serviceAccountName: hubbub
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: nginx
          image: image-registry.openshift-image-registry.svc:5000/hubbub/cruise-control-ui:latest
          command: [nginx, -c, /etc/ui/nginx.conf, -g, "daemon off;"]
          ports:
            - {name: https, containerPort: 8443}
          readinessProbe:
            httpGet: {path: /, port: https, scheme: HTTPS}
          livenessProbe:
            tcpSocket: {port: https}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/ui, readOnly: true}
            - {name: tls, mountPath: /etc/tls, readOnly: true}
            - {name: kafka-ca, mountPath: /etc/kafka-ca, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: cruise-control-ui}
        - name: tls
          secret: {secretName: cruise-control-ui-tls}
        - name: kafka-ca
          secret: {secretName: hubbub-cluster-ca-cert}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: cruise-control-ui
  annotations: {service.beta.openshift.io/serving-cert-secret-name: cruise-control-ui-tls}
spec:
  selector: {app.kubernetes.io/name: cruise-control-ui}
  ports:
    - {name: https, port: 8443, targetPort: https}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: cruise-control-ui
  labels: {scope: internal}
spec:
  to: {kind: Service, name: cruise-control-ui}
  port: {targetPort: https}
  tls: {termination: reencrypt, insecureEdgeTerminationPolicy: Redirect}
---
# Strimzi lets only its operators reach Cruise Control.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cruise-control-ui
spec:
  podSelector:
    matchLabels: {strimzi.io/name: hubbub-cruise-control}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 9090}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: cruise-control-ui}
