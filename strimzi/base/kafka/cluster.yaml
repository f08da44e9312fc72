apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata:
  name: hubbub
spec:
  kafka:
    version: 4.3.1
    metadataVersion: 4.3-IV0
    listeners:
      - name: tls
        port: 9093
        type: internal
        tls: true
        authentication: {type: tls}
        networkPolicyPeers:
          - podSelector:
              matchLabels: {app.kubernetes.io/name: hubbub}
    authorization: {type: simple}
    config:
      auto.create.topics.enable: "false"
      default.replication.factor: 3
      min.insync.replicas: 2
      offsets.topic.replication.factor: 3
      transaction.state.log.replication.factor: 3
      transaction.state.log.min.isr: 2
      # Readers wait for the transaction of an instance that has died with no successor, until this check aborts it.
      transaction.abort.timed.out.transaction.cleanup.interval.ms: 2000
  entityOperator:
    topicOperator:
      resources: &operator
        requests: {cpu: 100m, memory: 384Mi}
        limits: {memory: 384Mi}
    userOperator:
      resources: *operator
  cruiseControl:
    resources:
      requests: {cpu: 200m, memory: 1Gi}
      limits: {memory: 1Gi}
    autoRebalance:
      - {mode: add-brokers, template: {name: scaling}}
      - {mode: remove-brokers, template: {name: scaling}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata:
  name: controller
spec:
  replicas: 3
  roles: [controller]
  resources:
    requests: {cpu: 200m, memory: 1Gi}
    limits: {memory: 1Gi}
  storage:
    type: jbod
    volumes:
      - {id: 0, type: persistent-claim, size: 5Gi, kraftMetadata: shared, deleteClaim: false}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata:
  name: broker
spec:
  replicas: 3
  roles: [broker]
  resources:
    requests: {cpu: "1", memory: 4Gi}
    limits: {memory: 4Gi}
  storage:
    type: jbod
    volumes:
      - {id: 0, type: persistent-claim, size: 50Gi, kraftMetadata: shared, deleteClaim: false}
  template:
    pod:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {strimzi.io/cluster: hubbub, strimzi.io/pool-name: broker}
