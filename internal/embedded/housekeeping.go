package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"hubbub/internal/kafka"
)

const (
	checkInterval = time.Minute
	// Compaction rewrites everything, so it waits until the data has doubled.
	minGrowth = 32 << 20
)

// Housekeep deletes old records and compacts, until ctx ends: whenever the data
// has doubled or, if every is not 0, at that interval.
func (b *Broker) Housekeep(ctx context.Context, cluster *kafka.Cluster, every time.Duration) error {
	for tick := time.Tick(cmp.Or(every, checkInterval)); ; {
		if err := b.deleteOldRecords(ctx, cluster, time.Now()); err != nil && ctx.Err() == nil {
			b.log.Warn("cannot delete old records", "error", err)
		}
		if every != 0 || b.files.size() > 2*b.files.compactedSize()+minGrowth {
			if err := b.compact(); err != nil {
				return err
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}

// deleteOldRecords spares each partition's last record. kfake's own retention does
// not, and an emptied partition starts again at offset 0 after a restart.
func (b *Broker) deleteOldRecords(ctx context.Context, cluster *kafka.Cluster, now time.Time) error {
	client, err := cluster.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	for _, spec := range cluster.Topics.Specs() {
		if spec.Compacted {
			continue
		}
		firstToKeep, err := kadm.NewClient(client).ListOffsetsAfterMilli(ctx, now.Add(-spec.Retention).UnixMilli(), spec.Name)
		if err = cmp.Or(err, firstToKeep.Error()); err != nil {
			return err
		}
		for id, listed := range firstToKeep[spec.Name] {
			partition := b.cluster.PartitionInfo(spec.Name, id)
			if keep := min(listed.Offset, partition.HighWatermark-1); keep > partition.LogStartOffset {
				if err := b.cluster.DeleteRecords(spec.Name, id, keep); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// compact runs kfake's compaction, which deletes segments before it writes their
// replacements. A backup covers that time: a start that finds one goes back to it.
// Nothing is lost by that, as nothing is acknowledged while it exists.
func (b *Broker) compact() error {
	b.listener.gate.Lock()
	defer b.listener.gate.Unlock()

	if err := b.files.makeBackup(); err != nil {
		b.log.Warn("not compacting, for want of a backup", "error", err)
		return b.breakUnless(b.files.dropBackup())
	}
	b.cluster.Compact()
	if b.log.rewriteFailed.Load() {
		return b.breakUnless(errors.New("the disk reported errors"))
	}
	if err := b.breakUnless(b.files.dropBackup()); err != nil {
		return err
	}
	b.files.noteCompactedSize()
	return nil
}

// breakUnless silences the broker for good on an error, since the backup is still there.
func (b *Broker) breakUnless(err error) error {
	if err == nil {
		return nil
	}
	b.listener.broken.Store(true)
	return fmt.Errorf("compaction failed, and will be undone at the next start: %w", err)
}
