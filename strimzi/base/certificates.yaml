# cert-manager issues and renews these. Strimzi keeps Kafka's certificates itself.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: hubbub-root
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: hubbub-ca
spec:
  isCA: true
  commonName: Hubbub CA
  secretName: hubbub-ca
  duration: 87600h
  # With the same key, what was issued before a renewal stays valid.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: hubbub-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: hubbub-ca
spec:
  ca: {secretName: hubbub-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: hubbub-tls
spec:
  secretName: hubbub-tls
  dnsNames:
    - hubbub-registry.hubbub.svc
    - hubbub-connectors.hubbub.svc
    - hubbub-gateway.hubbub.svc
    - hubbub-subscriptions.hubbub.svc
    - hubbub-inbox.hubbub.svc
    - localhost # for kubectl port-forward
  issuerRef: {kind: Issuer, name: hubbub-ca}
