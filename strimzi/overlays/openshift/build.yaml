apiVersion: image.openshift.io/v1
kind: ImageStream
metadata:
  name: hubbub
---
apiVersion: build.openshift.io/v1
kind: BuildConfig
metadata:
  name: hubbub
spec:
  source: {type: Binary, binary: {}}
  strategy: {type: Docker, dockerStrategy: {}}
  output:
    to: {kind: ImageStreamTag, name: "hubbub:latest"}
  resources:
    requests: {cpu: "1", memory: 3Gi}
