# For plain Kubernetes, sized for minikube. On a real cluster, take out the patches under "Small".
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hubbub
resources:
  - ../../base
  - ingress.yaml
components:
  - ../../monitoring
images:
  - {name: hubbub, newTag: local}
patches:
  - target: {kind: StatefulSet}
    patch: |
      - {op: add, path: /spec/template/spec/securityContext/fsGroup, value: 65532}
  - target: {kind: Kafka}
    patch: |
      - op: add
        path: /spec/kafka/listeners/-
        value: {name: external, port: 9094, type: nodeport, tls: true, authentication: {type: tls}}
  # Small
  - target: {kind: Deployment|StatefulSet}
    patch: |
      - {op: replace, path: /spec/replicas, value: 1}
  - target: {kind: KafkaNodePool}
    patch: |
      - {op: replace, path: /spec/resources, value: {requests: {cpu: 200m, memory: 1Gi}, limits: {memory: 1Gi}}}
      - {op: replace, path: /spec/storage/volumes/0/size, value: 5Gi}
  - target: {kind: KafkaNodePool, name: controller}
    patch: |
      - {op: replace, path: /spec/replicas, value: 1}
