package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// AwaitTopics waits a while for topics that another part is creating.
func (c *Cluster) AwaitTopics(ctx context.Context, names ...string) error {
	client, err := c.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for {
		metadata, err := kadm.NewClient(client).Metadata(ctx, names...)
		if err == nil {
			err = metadata.Topics.Error()
		}
		if err == nil {
			return nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("waiting for the topics %v at %s: %w", names, c, err)
		}
	}
}
