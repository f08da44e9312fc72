# What all roles share. No user id is set, as OpenShift assigns one.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      serviceAccountName: hubbub
      # Service links would add variables that begin with HUBBUB_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: hubbub}
          matchLabelKeys: [app.kubernetes.io/component]
      containers:
        - name: hubbub
          image: hubbub
          envFrom:
            - configMapRef: {name: hubbub}
          ports:
            - {name: https, containerPort: 8080}
            - {name: probes, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            timeoutSeconds: 6
          lifecycle:
            # Routers need a moment to stop sending requests.
            preStop:
              sleep: {seconds: 5}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /etc/hubbub/tls, readOnly: true}
            - {name: tokens, mountPath: /etc/hubbub/tokens, readOnly: true}
            - {name: kafka-ca, mountPath: /etc/hubbub/kafka-ca, readOnly: true}
            - {name: kafka-user, mountPath: /etc/hubbub/kafka-user, readOnly: true}
            - {name: registry-ca, mountPath: /etc/hubbub/registry-ca, readOnly: true}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: tls
          secret: {secretName: hubbub-tls}
        - name: tokens
          secret: {secretName: hubbub-tokens}
        - name: kafka-ca
          secret: {secretName: hubbub-cluster-ca-cert}
        - name: registry-ca
          secret:
            secretName: hubbub-tls
            items: [{key: ca.crt, path: ca.crt}]
