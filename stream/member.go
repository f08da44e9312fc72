package stream

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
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
	// stopping ends when Run's caller wants it to. A session that is processing then commits its batch.
	stopping   context.Context
	processing atomic.Bool

	mu            sync.Mutex
	cancelSession func()
	working       sync.WaitGroup
}

// participate joins the group and works until something fails or ctx ends.
func (r *runner) participate(ctx context.Context) error {
	clientOptions := slices.Concat([]kgo.Opt{kgo.MetadataMinAge(retryDelay / 5)}, r.Kafka, []kgo.Opt{kgo.ClientID(r.clientID())})
	adminClient, err := kgo.NewClient(clientOptions...)
	if err != nil {
		return permanentError{err}
	}
	defer adminClient.Close()

	m := &member{runner: r, client: adminClient, admin: kadm.NewClient(adminClient), stopping: ctx, cancelSession: func() {}}
	if m.topics, err = r.prepareTopics(ctx, m.admin); err != nil {
		return err
	}
	if m.writer, err = m.newWriter(ctx, clientOptions); err != nil {
		return err
	}
	defer m.writer.client.Close()
	m.evictPredecessor(ctx)

	ctx, fail := context.WithCancelCause(context.WithoutCancel(ctx))
	defer fail(nil)
	clientCtx, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	revoked := func(context.Context, *kgo.Client, map[string][]int32) { m.endSession() }
	consumer, err := kgo.NewClient(slices.Concat([]kgo.Opt{kgo.FetchMaxBytes(maxFetchBytes)}, clientOptions, readCommitted(), []kgo.Opt{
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
		kgo.OnPartitionsRevoked(revoked),
		kgo.OnPartitionsLost(revoked),
		kgo.WithHooks(groupErrorHook(fail)),
	})...)
	if err != nil {
		return permanentError{err}
	}

	select {
	case <-ctx.Done():
	case <-m.stopping.Done():
		if m.processing.Load() {
			sleep(ctx, drainTimeout)
		}
		fail(m.stopping.Err())
	}
	m.endSession()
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
	if ctx.Err() != nil || m.stopping.Err() != nil {
		return
	}
	// The session commits under this generation alone: once the group has moved
	// on, the broker refuses it, however long this process was stalled.
	s := &session{member: m, consumer: consumer}
	s.memberID, s.generation = consumer.GroupMetadata()
	ctx, m.cancelSession = context.WithCancel(ctx)
	m.working.Go(func() {
		if err := s.run(ctx, assigned); err != nil && (ctx.Err() == nil || s.commitFailed) {
			fail(err)
		}
	})
}

// endSession drops a batch that is being processed, and waits for one that is being committed.
func (m *member) endSession() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cancelSession()
	m.working.Wait()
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
