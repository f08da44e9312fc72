// Package stream runs goka graphs on Kafka, exactly once.
package stream

const maxBatchRecords = 50_000
