# The OpenShift overlay, and Cruise Control's web UI.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hubbub
resources:
  - ../openshift
  - build.yaml
  - ui.yaml
configMapGenerator:
  - name: cruise-control-ui
    files: [nginx.conf]
patches:
  - target: {kind: Kafka}
    patch: |
      - op: add
        path: /spec/cruiseControl/apiUsers
        value:
          type: hashLoginService
          valueFrom:
            secretKeyRef: {name: cruise-control-ui-users, key: users}
