apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: hubbub
  labels: {scope: external}
  annotations:
    cert-manager.io/issuer: hubbub-ca
    nginx.ingress.kubernetes.io/backend-protocol: HTTPS
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-body-size: 32m
spec:
  tls:
    - {hosts: [hubbub.test], secretName: hubbub-page-tls}
  rules:
    - host: hubbub.test
      http:
        paths:
          - path: /events
            pathType: Exact
            backend:
              service: {name: hubbub-inbox, port: {name: https}}
          - path: /
            pathType: Prefix
            backend:
              service: {name: hubbub-gateway, port: {name: https}}
