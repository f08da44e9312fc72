# Asks for a proposal, which moves nothing until it is approved.
apiVersion: kafka.strimzi.io/v1
kind: KafkaRebalance
metadata:
  name: full
spec:
  mode: full
  replicationThrottle: 20971520 # bytes per second
---
# The settings of the rebalance that follows a change in the number of brokers.
apiVersion: kafka.strimzi.io/v1
kind: KafkaRebalance
metadata:
  name: scaling
  annotations:
    strimzi.io/rebalance-template: "true"
spec:
  replicationThrottle: 20971520
