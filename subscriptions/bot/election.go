package bot

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// whileElected runs work whenever this instance holds the one partition of the state topic, until ctx ends.
func (b *Bot) whileElected(ctx context.Context, work func(context.Context)) error {
	var working sync.WaitGroup
	stop := func() {}
	// The client calls these two one at a time.
	take := func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
		if len(partitions) > 0 {
			var elected context.Context
			elected, stop = context.WithCancel(ctx)
			working.Go(func() { work(elected) })
		}
	}
	yield := func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
		if len(partitions) > 0 {
			stop()
			working.Wait()
		}
	}
	names := b.config.Cluster.Topics
	client, err := b.config.Cluster.Client(
		kgo.WithContext(ctx), kgo.ConsumerGroup(names.Group("bot")), kgo.ConsumeTopics(names.BotState), kgo.DisableAutoCommit(),
		// Under its own name, a restarted instance need not wait for its predecessor's time-out.
		kgo.InstanceID(b.config.Instance), kgo.SessionTimeout(b.config.SessionTimeout), kgo.HeartbeatInterval(b.config.SessionTimeout/10),
		kgo.OnPartitionsAssigned(take), kgo.OnPartitionsRevoked(yield), kgo.OnPartitionsLost(yield),
	)
	if err != nil {
		return err
	}
	defer working.Wait()
	defer client.Close()
	client.PauseFetchTopics(names.BotState)
	for {
		err := client.PollFetches(ctx).Err()
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
		}
		if err != nil {
			b.log.Warn("trouble in the bot's group; retrying", "error", err)
		}
	}
}
