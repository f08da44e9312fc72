// Package stream runs goka graphs on Kafka, exactly once.
//
// [Run] plugs a franz-go transport into goka. Input is processed in batches,
// and a batch's outputs, table writes and input offsets commit in one Kafka
// transaction. While more input is waiting, several batches share a transaction.
//
// Tables live on disk, behind a write cache, and are rebuilt from their topics
// when lost. Keys are partitioned by murmur2, as Java clients do.
//
// [Topic] and [Table] give graphs static types, [Combine] sums before a
// repartition, and [Tail] reads the results.
package stream
