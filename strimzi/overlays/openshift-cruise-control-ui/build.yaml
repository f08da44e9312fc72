apiVersion: image.openshift.io/v1
kind: ImageStream
metadata:
  name: cruise-control-ui
---
apiVersion: build.openshift.io/v1
kind: BuildConfig
metadata:
  name: cruise-control-ui
spec:
  triggers: [{type: ConfigChange}]
  source:
    type: Dockerfile
    dockerfile: |
      FROM docker.io/nginxinc/nginx-unprivileged:1.28.0-alpine
      USER 0
      RUN wget -O /tmp/ui.tar.gz https://github.com/linkedin/cruise-control-ui/releases/download/v0.4.0/cruise-control-ui-0.4.0.tar.gz \
       && tar -xzf /tmp/ui.tar.gz -C /srv && rm /tmp/ui.tar.gz && chmod -R a+rX /srv
      USER 101
  strategy: {type: Docker, dockerStrategy: {}}
  output:
    to: {kind: ImageStreamTag, name: "cruise-control-ui:latest"}
