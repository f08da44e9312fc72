package topics

import (
	"fmt"
	"slices"
	"strings"
)

// Resource is a kind of thing that Kafka guards, as Strimzi spells it.
type Resource string

// Operation is something done to a resource. Read and Write imply Describe.
type Operation string

// The resources and operations that Hubbub needs.
const (
	Topic           Resource = "topic"
	Group           Resource = "group"
	TransactionalID Resource = "transactionalId"

	Read            Operation = "Read"
	Write           Operation = "Write"
	Describe        Operation = "Describe"
	DescribeConfigs Operation = "DescribeConfigs"
)

// ACL allows one operation on one resource or, with Prefix, on all whose names begin alike.
type ACL struct {
	Operation Operation
	Resource  Resource
	Name      string
	Prefix    bool
}

func (a ACL) String() string {
	if a.Prefix {
		a.Name += "*"
	}
	return fmt.Sprintf("%s on %s %s", a.Operation, a.Resource, a.Name)
}

// OnTopics allows an operation on each of the topics.
func OnTopics(operation Operation, names ...string) (acls []ACL) {
	for _, name := range names {
		acls = append(acls, ACL{Operation: operation, Resource: Topic, Name: name})
	}
	return acls
}

func readWrite(names ...string) []ACL {
	return append(OnTopics(Read, names...), OnTopics(Write, names...)...)
}

func (n Names) onGroups(operation Operation, groups ...string) (acls []ACL) {
	for _, group := range groups {
		acls = append(acls, ACL{Operation: operation, Resource: Group, Name: n.Group(group)})
	}
	return acls
}

func (n Names) transact(patterns ...string) (acls []ACL) {
	for _, pattern := range patterns {
		id, prefix := strings.CutSuffix(pattern, "*")
		acls = append(acls, ACL{Write, TransactionalID, n.Group(id), prefix})
	}
	return acls
}

var countingGroups = []string{"sanitize", "tokenize", "count", "count-rooms"}

// watchCounting is what it takes to tell the counting stages' lag.
func (n Names) watchCounting() []ACL {
	return slices.Concat(OnTopics(Read, n.Rules), n.onGroups(Describe, countingGroups...),
		OnTopics(Describe, n.Messages, n.MessageLoop, n.Text, n.WordDeltas, n.RoomDeltas))
}

// ACLs gives the least that a role needs once its topics exist. The chat bot counts as a role.
func (n Names) ACLs(role string) []ACL {
	return map[string][]ACL{
		"registry": readWrite(n.Schemas),
		"connectors": slices.Concat(
			readWrite(n.ConnectorConfigs, n.ConnectorOffsets, n.ConnectorStatus, n.RocketChatIDs, n.OutboxCheckpoints),
			OnTopics(Read, n.ConnectorSlots), OnTopics(Write, n.Messages, n.Events), OnTopics(DescribeConfigs, n.Events),
			n.onGroups(Read, "connectors"), n.transact("connector-configs", "connector.*", "outbox-*")),
		"processors": slices.Concat(
			OnTopics(Read, n.Messages), OnTopics(Write, n.Rooms, n.Events, n.DeadLetters),
			readWrite(n.MessageLoop, n.MessageTable, n.Text, n.WordDeltas, n.Words, n.RoomDeltas, n.RoomWords, n.Rules),
			OnTopics(DescribeConfigs, n.MessageTable, n.Words, n.RoomWords),
			n.onGroups(Read, countingGroups...), n.transact("sanitize-*", "tokenize-*", "count-*")),
		"gateway": slices.Concat(
			OnTopics(Read, n.Words, n.RoomWords, n.Rooms), readWrite(n.Moderation),
			n.watchCounting(), OnTopics(Describe, n.Events), n.onGroups(Describe, "match")),
		"subscriptions": slices.Concat(
			readWrite(n.Events, n.Matches, n.Subscriptions, n.ReadPositions), OnTopics(Write, n.DeadLetters),
			n.onGroups(Read, "match"), n.transact("match-*")),
		"bot": slices.Concat(readWrite(n.BotState), n.onGroups(Read, "bot"), n.transact("bot")),
		"inbox": slices.Concat(
			OnTopics(Write, n.Events), OnTopics(DescribeConfigs, n.Events), readWrite(n.OutboxCheckpoints), n.transact("inbox-*")),
	}[role]
}

// SealACLs is what it takes to seal transactions. Hubbub also runs without.
func (n Names) SealACLs() []ACL { return OnTopics(Write, n.Seals) }

// ImportACLs is what hubbub import needs.
func (n Names) ImportACLs() []ACL { return OnTopics(Write, n.Messages) }

// RebuildACLs is what hubbub rebuild needs.
func (n Names) RebuildACLs() []ACL { return append(n.watchCounting(), OnTopics(Write, n.Rules)...) }

// ListLettersACLs is what it takes to list dead letters.
func (n Names) ListLettersACLs() []ACL { return OnTopics(Read, n.DeadLetters, n.Settled) }

// SettleLettersACLs is what it takes to retry or discard the dead letters of the topics that others write.
func (n Names) SettleLettersACLs() []ACL {
	return slices.Concat(n.ListLettersACLs(), OnTopics(Write, n.Settled, n.Messages, n.Events), n.transact("dead-letters"))
}
