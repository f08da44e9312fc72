// Package strimzi tests the manifests.
package strimzi

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hubbub/internal/testkit/manifests"
	"hubbub/internal/topics"
)

var names = topics.WithPrefix(topics.DefaultPrefix)

func TestTopicsAreTheCodes(t *testing.T) {
	declared := manifests.Read(t, "base/kafka/topics.yaml").OfKind("KafkaTopic")
	require.Len(t, declared, len(names.Specs()))
	for _, spec := range names.Specs() {
		topic := declared[spec.Name].Spec
		assert.Equal(t, spec.Config(), topic.Config, spec.Name)
		if spec.Ordered {
			assert.EqualValues(t, 1, topic.Partitions, spec.Name)
		}
		if spec.Partner != "" {
			assert.Equal(t, declared[spec.Partner].Spec.Partitions, topic.Partitions, spec.Name)
		}
	}
}

func TestUsersHaveTheACLsThatTheirRolesNeedAndNoMore(t *testing.T) {
	needed := map[string][]topics.ACL{
		"hubbub-subscriptions": slices.Concat(names.ACLs("subscriptions"), names.ACLs("bot")),
		"hubbub-commands":      slices.Concat(names.ImportACLs(), names.RebuildACLs(), names.SettleLettersACLs()),
	}
	for _, role := range []string{"registry", "connectors", "processors", "gateway", "inbox"} {
		needed["hubbub-"+role] = names.ACLs(role)
	}
	for _, user := range []string{"connectors", "processors", "subscriptions", "inbox", "commands"} {
		needed["hubbub-"+user] = append(needed["hubbub-"+user], names.SealACLs()...)
	}
	users := manifests.Read(t, "base/kafka/users.yaml").OfKind("KafkaUser")
	require.Len(t, users, len(needed))
	for name, acls := range needed {
		assert.Subset(t, users[name].ACLs(), acls, name)
		assert.Subset(t, acls, users[name].ACLs(), name)
	}
}
