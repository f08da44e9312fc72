apiVersion: v1
kind: ServiceAccount
metadata:
  name: hubbub
automountServiceAccountToken: false
