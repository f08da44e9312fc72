apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: hubbub}
    includeSelectors: true
resources:
  - account.yaml
  - network.yaml
  - registry.yaml
  - connectors.yaml
  - processors.yaml
  - gateway.yaml
  - subscriptions.yaml
  - inbox.yaml
patches:
  - path: every-pod.yaml
    target: {kind: Deployment|StatefulSet}
configMapGenerator:
  - name: hubbub
    envs: [hubbub.env]
