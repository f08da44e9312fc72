# The operator removes labels that are put on its Routes by hand, so they are declared here.
- op: add
  path: /spec/kafka/listeners/-
  value: {name: external, port: 9094, type: route, tls: true, authentication: {type: tls}}
- op: add
  path: /spec/kafka/template
  value:
    externalBootstrapRoute:
      metadata:
        labels: {scope: internal}
    perPodRoute:
      metadata:
        labels: {scope: internal}
