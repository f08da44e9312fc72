apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {strimzi.io/cluster: hubbub}
resources:
  - cluster.yaml
  - rebalance.yaml
  - topics.yaml
  - users.yaml
