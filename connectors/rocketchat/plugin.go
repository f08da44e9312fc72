// Package rocketchat is the connector that keeps a topic equal to what the rooms
// of a Rocket.Chat server contain.
//
// Three ways of reading cover each other. The stream is quick but may lose
// anything. A sync fetches all changes since the room's checkpoint. The
// comparison walks all ids, for the changes that leave no trace in a sync.
package rocketchat

import (
	"encoding/json"
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"hubbub/connectors"
	"hubbub/schemas"
)

// Class is the Java connector's, so that its configs work unchanged.
const Class = "ch.puzzle.kafka.connectors.rocketchat.source.RocketChatSourceConnector"

// Plugin gives the kind of connector. Its metrics go to registerer, unless that is nil.
func Plugin(registry *schemas.Registry, registerer prometheus.Registerer) connectors.Plugin {
	counters := newCounters(registerer)
	return connectors.Plugin{
		Class:  Class,
		Fields: fields,
		New: func(settings connectors.Config) (connectors.Source, error) {
			config, err := readConfig(settings)
			if err != nil {
				return nil, err
			}
			return &source{config: config, registry: registry, counters: counters}, nil
		},
		CheckOffset: checkOffset,
	}
}

func checkOffset(partition connectors.Partition, offset json.RawMessage) error {
	if len(partition) != 2 || partition[serverKey] == "" || partition[roomKey] == "" && partition[jobKey] != comparisonJob {
		return errors.New(`a partition is {"server": URL, "room": ID} or {"server": URL, "job": "comparison"}`)
	}
	if len(offset) == 0 || string(offset) == "null" {
		return nil
	}
	if partition[roomKey] == "" {
		var last lastComparison
		if json.Unmarshal(offset, &last) != nil || last.At.IsZero() {
			return errors.New(`the comparison's offset is {"at": "2026-01-31T12:00:00Z"}`)
		}
		return nil
	}
	var at position
	if json.Unmarshal(offset, &at) != nil || at.Synced.IsZero() {
		return errors.New(`a room's offset needs "synced", and all its times look like "2026-01-31T12:00:00Z"`)
	}
	return nil
}
