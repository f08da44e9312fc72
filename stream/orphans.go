package stream

import (
	"cmp"
	"context"
	"strings"
)

// endOrphans ends, until ctx does, the transactions of instances that have left the
// group. Kafka would let them hold up readers for a minute, and then abort even the sealed ones.
func (m *member) endOrphans(ctx context.Context) {
	for failures := 0; ; {
		pause := m.SessionTimeout
		err := m.writer.seals.EndOrphans(ctx, m.client, m.transactionalID(""), func() ([]string, error) { return m.producers(ctx) })
		if err == nil {
			failures = 0
		} else if failures, pause = failures+1, retryDelay; failures == failuresWorthALog {
			m.Logger.Warn("cannot end the transactions of former instances; retrying", "error", err)
		}
		if !sleep(ctx, pause) {
			return
		}
	}
}

// Fewer failures in a row are a broker's restart, which others report.
const failuresWorthALog = 30

// producers gives the transactional ids of the group's members.
func (m *member) producers(ctx context.Context) (ids []string, err error) {
	groups, err := m.admin.DescribeGroups(ctx, m.group)
	for _, other := range groups[m.group].Members {
		ids = append(ids, m.transactionalID(strings.TrimPrefix(other.ClientID, m.group+"-")))
	}
	return ids, cmp.Or(err, groups.Error())
}
