apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hubbub
resources:
  - namespace.yaml
  - certificates.yaml
  - kafka
  - workloads
