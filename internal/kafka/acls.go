package kafka

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"hubbub/internal/topics"
)

// CheckACLs names each needed ACL that Kafka does not grant. Kafka's own errors would
// come later and one at a time, and name neither the user nor the operation.
func (c *Cluster) CheckACLs(ctx context.Context, needed []topics.ACL) error {
	if c.Embedded {
		return nil
	}
	client, err := c.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var missing []string
	for _, acl := range needed {
		if granted, err := isGranted(ctx, client, acl); err != nil {
			return c.Unreachable(err)
		} else if !granted && !slices.Contains(missing, acl.String()) {
			missing = append(missing, acl.String())
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%s lacks these ACLs at %s: %s", c.principal(), c, strings.Join(missing, "; "))
	}
	return nil
}

// isGranted says no only on Kafka's word. Of a transactional id, Kafka tells just whether we may describe it.
func isGranted(ctx context.Context, client *kgo.Client, acl topics.ACL) (bool, error) {
	var code int16
	var operations []kadm.ACLOperation
	switch acl.Resource {
	case topics.Topic:
		metadata, err := describeTopics(ctx, client, acl.Name)
		if err != nil {
			return false, err
		}
		for _, topic := range metadata.Topics {
			if code = topic.ErrorCode; code == 0 {
				operations = kadm.DecodeACLOperations(topic.AuthorizedOperations)
			}
		}
	case topics.Group:
		// A group that does not exist yet is refused, or else described without operations.
		request := kmsg.NewPtrDescribeGroupsRequest()
		request.Groups, request.IncludeAuthorizedOperations = []string{acl.Name}, true
		if code = coordinatorError(ctx, client, acl.Name, 0); code != 0 {
			break
		}
		if described, err := request.RequestWith(ctx, client); err == nil && len(described.Groups) == 1 && described.Groups[0].ErrorCode == 0 {
			operations = kadm.DecodeACLOperations(described.Groups[0].AuthorizedOperations)
		}
	case topics.TransactionalID:
		code = coordinatorError(ctx, client, acl.Name, 1)
	}
	refusals := []int16{kerr.TopicAuthorizationFailed.Code, kerr.GroupAuthorizationFailed.Code, kerr.TransactionalIDAuthorizationFailed.Code}
	wanted, err := kmsg.ParseACLOperation(string(acl.Operation))
	return !slices.Contains(refusals, code) && (len(operations) == 0 || slices.Contains(operations, wanted)), err
}

// coordinatorError asks once: a new cluster takes seconds to elect coordinators, but refuses at once.
func coordinatorError(ctx context.Context, client *kgo.Client, key string, kind int8) int16 {
	request := kmsg.NewPtrFindCoordinatorRequest()
	request.CoordinatorType, request.CoordinatorKey, request.CoordinatorKeys = kind, key, []string{key}
	for _, broker := range slices.Concat(client.DiscoveredBrokers(), client.SeedBrokers()) {
		if response, err := request.RequestWith(ctx, broker); err == nil {
			for _, coordinator := range response.Coordinators {
				return coordinator.ErrorCode
			}
			return response.ErrorCode
		}
	}
	return kerr.CoordinatorNotAvailable.Code
}

// describeTopics keeps each topic's error apart, where kadm would fail for all.
func describeTopics(ctx context.Context, client *kgo.Client, names ...string) (*kmsg.MetadataResponse, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.IncludeTopicAuthorizedOperations, request.Topics = true, []kmsg.MetadataRequestTopic{}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return request.RequestWith(ctx, client)
}

func (c *Cluster) principal() string {
	switch {
	case c.saslUser != "":
		return "User:" + c.saslUser
	case c.tls != nil && c.tls.Subject() != "":
		return "User:" + c.tls.Subject()
	default:
		return "User:ANONYMOUS"
	}
}
