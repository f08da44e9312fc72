package stream

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const leaveTimeout = 3 * time.Second

// member is one stay in the consumer group. It runs one session per assignment.
type member struct {
	*runner
	client *kgo.Client // for requests that need neither group nor transaction
	admin  *kadm.Client
	topics layout
	writer *writer

	mu sync.Mutex
	// stopSession gives the open batch some time to be committed.
	stopSession func(grace time.Duration)
}

// participate joins the group and works until something fails or ctx ends.
func (r *runner) participate(ctx context.Context) error {
	clientOptions := slices.Concat([]kgo.Opt{kgo.MetadataMinAge(retryDelay / 5)}, r.Kafka, []kgo.Opt{kgo.ClientID(r.clientID())})
	adminClient, err := kgo.NewClient(clientOptions...)
	if err != nil {
		return permanentError{err}
	}
	defer adminClient.Close()

	m := &member{runner: r, client: adminClient, admin: kadm.NewClient(adminClient), stopSession: func(time.Duration) {}}
	if m.topics, err = r.prepareTopics(ctx, m.admin); err != nil {
		return err
	}
	if m.writer, err = m.newWriter(ctx, clientOptions); err != nil {
		return err
	}
	defer m.writer.close()
	m.evictPredecessor(ctx)

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	clientCtx, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	consumer, err := kgo.NewClient(slices.Concat(smallFetches(), clientOptions, readCommitted(), []kgo.Opt{
		kgo.WithContext(clientCtx),
		kgo.ConsumerGroup(r.group),
		kgo.ConsumeTopics(r.inputs()...),
		kgo.DisableAutoCommit(),
		// Range gives one member the same partitions of all topics. It orders members
		// by client id, so a restarted instance gets the partitions that it has on disk.
		kgo.Balancers(kgo.RangeBalancer()),
		kgo.SessionTimeout(r.SessionTimeout),
		kgo.HeartbeatInterval(r.SessionTimeout / 10),
		kgo.OnPartitionsAssigned(func(_ context.Context, client *kgo.Client, assigned map[string][]int32) {
			m.startSession(ctx, fail, client, assigned)
		}),
		kgo.OnPartitionsRevoked(func(context.Context, *kgo.Client, map[string][]int32) { m.endSession(drainTimeout) }),
		kgo.OnPartitionsLost(func(context.Context, *kgo.Client, map[string][]int32) { m.endSession(0) }),
		kgo.WithHooks(groupErrorHook(fail)),
	})...)
	if err != nil {
		return permanentError{err}
	}

	<-ctx.Done()
	m.endSession(drainTimeout)
	// Leaving spares the others a time-out, but is not worth waiting for a broker that is gone.
	defer time.AfterFunc(leaveTimeout, abandon).Stop()
	consumer.Close()
	return context.Cause(ctx)
}

// groupErrorHook reports a failure to join, which only a poll would show otherwise.
type groupErrorHook func(error)

var _ kgo.HookGroupManageError = groupErrorHook(nil)

func (fail groupErrorHook) OnGroupManageError(err error) {
	fail(fmt.Errorf("group membership: %w", err))
}

func (m *member) startSession(ctx context.Context, fail context.CancelCauseFunc, consumer *kgo.Client, assigned map[string][]int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	// The session commits under this generation alone: once the group has moved
	// on, the broker refuses it, however long this process was stalled.
	s := &session{member: m, consumer: consumer, totals: map[string]*totals{}}
	s.memberID, s.generation = consumer.GroupMetadata()
	var finish context.CancelFunc
	s.finish, finish = context.WithCancel(ctx)
	ctx, abandon := context.WithCancel(context.WithoutCancel(ctx))
	var working sync.WaitGroup
	working.Go(func() {
		err := s.run(ctx, assigned)
		if m.writer.open && m.AtLeastOnce {
			m.Observer.Repeating()
		}
		// What was sent but not committed must not become part of the next session's commit.
		if m.writer.open || s.commitFailed || err != nil && s.finish.Err() == nil {
			fail(err)
		}
	})
	m.stopSession = func(grace time.Duration) {
		defer abandon()
		finish()
		defer time.AfterFunc(grace, abandon).Stop()
		working.Wait()
	}
}

// endSession waits for a commit that is under way, whatever the grace.
func (m *member) endSession(grace time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stopSession(grace)
}

// evictPredecessor removes what a crash of this instance left in the group, which
// would otherwise hold up the rebalance. If that fails, the time-out does it.
func (m *member) evictPredecessor(ctx context.Context) {
	groups, _ := m.admin.DescribeGroups(ctx, m.group)
	for _, other := range groups[m.group].Members {
		if other.ClientID == m.clientID() {
			leave := kmsg.NewPtrLeaveGroupRequest()
			leave.Group = m.group
			leave.Members = []kmsg.LeaveGroupRequestMember{{MemberID: other.MemberID}}
			_, _ = leave.RequestWith(ctx, m.client)
		}
	}
}

// partitionsOf gives the partition numbers that an assignment has of every input.
func (m *member) partitionsOf(assigned map[string][]int32) ([]int32, error) {
	inputs := m.inputs()
	ids := slices.Sorted(slices.Values(assigned[inputs[0]]))
	for _, topic := range inputs {
		known := len(ids) == 0 || int(ids[len(ids)-1]) < m.topics.partitions(topic)
		if !known || !slices.Equal(ids, slices.Sorted(slices.Values(assigned[topic]))) {
			return nil, fmt.Errorf("the assignment %v does not fit the topics' partitions", assigned)
		}
	}
	return ids, nil
}
