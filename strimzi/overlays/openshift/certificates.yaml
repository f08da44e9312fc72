# What clients see. The hosts and the issuer come from site.env.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: hubbub-page-tls
  labels: {scope: external}
spec:
  secretName: hubbub-page-tls
  dnsNames: [PAGE_HOST]
  issuerRef: {kind: ISSUER_KIND, name: ISSUER_NAME}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: hubbub-grpc-tls
  labels: {scope: external}
spec:
  secretName: hubbub-grpc-tls
  dnsNames: [GRPC_HOST]
  issuerRef: {kind: ISSUER_KIND, name: ISSUER_NAME}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: read-page-certificate
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [hubbub-page-tls]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: router-reads-page-certificate
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: read-page-certificate}
subjects:
  - {kind: ServiceAccount, name: router, namespace: openshift-ingress}
