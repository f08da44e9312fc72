package connectors

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const leaveTimeout = 3 * time.Second

// participate holds slots until ctx ends. The group hands a slot on only after its
// holder has given it up, or has been silent for the session timeout.
func (w *worker) participate(ctx context.Context) error {
	cluster := w.options.Cluster
	group, slots, clientID := cluster.Topics.Group("connectors"), cluster.Topics.ConnectorSlots, "hubbub-"+w.options.Instance
	w.evictPredecessor(ctx, group, clientID)

	hold := func(held bool) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			w.hold(ctx, partitions[slots], held)
		}
	}
	clientCtx, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	client, err := cluster.Client(
		kgo.WithContext(clientCtx),
		kgo.ClientID(clientID),
		kgo.ConsumerGroup(group),
		kgo.ConsumeTopics(slots),
		kgo.DisableAutoCommit(),
		// An instance that comes or goes leaves the other connectors running.
		kgo.Balancers(kgo.CooperativeStickyBalancer()),
		kgo.SessionTimeout(w.options.SessionTimeout),
		kgo.HeartbeatInterval(w.options.SessionTimeout/10),
		kgo.OnPartitionsAssigned(hold(true)),
		kgo.OnPartitionsRevoked(hold(false)),
		kgo.OnPartitionsLost(hold(false)),
	)
	if err != nil {
		return err
	}
	for {
		failures := client.PollFetches(ctx).Errors()
		if ctx.Err() != nil {
			break
		}
		if len(failures) > 0 {
			w.log.Warn("trouble in the connectors' group; retrying", "error", failures[0].Err)
			sleep(ctx, retryPause)
		}
	}
	w.reconcile(ctx)
	// Leaving spares the others a time-out, but is not worth waiting for a broker that is gone.
	defer time.AfterFunc(leaveTimeout, abandon).Stop()
	client.Close()
	return nil
}

// evictPredecessor removes what a crash of this instance left in the group, so that
// its connectors start at once. If that fails, the time-out does it.
func (w *worker) evictPredecessor(ctx context.Context, group, clientID string) {
	described, _ := kadm.NewClient(w.store.client).DescribeGroups(ctx, group)
	leave := kmsg.NewPtrLeaveGroupRequest()
	leave.Group = group
	for _, member := range described[group].Members {
		if member.ClientID == clientID {
			leave.Members = append(leave.Members, kmsg.LeaveGroupRequestMember{MemberID: member.MemberID})
		}
	}
	if len(leave.Members) > 0 {
		_, _ = leave.RequestWith(ctx, w.store.client)
	}
}
