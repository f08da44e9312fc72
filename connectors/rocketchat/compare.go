package rocketchat

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"hubbub/connectors"
	rc "hubbub/internal/rocketchat"
	"hubbub/schemas"
)

const comparisonSubject = "the comparison with the server"

// lastComparison is stored as an offset. It is by our own clock.
type lastComparison struct {
	At time.Time `json:"at"`
}

// keepComparing repairs what no sync can see: deletes that only hide a message,
// deletes older than the server's trash, deleted rooms, and imports with old dates.
func (s *source) keepComparing(ctx context.Context) {
	partition := connectors.Partition{serverKey: s.client.URL(), jobKey: comparisonJob}
	var last lastComparison
	found, err := s.task.Offset(partition, &last)
	for ; err == nil; found = false {
		// The time is stored, or a connector that is often restarted would never compare.
		if !found {
			last.At = time.Now().UTC()
			err = s.task.Commit(ctx, connectors.Checkpoint{Partition: partition, Offset: last})
		}
		wait := min(s.config.compareInterval, time.Until(last.At.Add(s.config.compareInterval)))
		if err == nil && (!sleep(ctx, wait) || !s.persist(ctx, comparisonSubject, func(*rc.Socket) error { return s.compare(ctx) })) {
			return
		}
	}
	s.fail(err)
}

func (s *source) compare(ctx context.Context) error {
	// The checkpoints are taken first: all that lies before them is in the ledger by then.
	rooms := s.directory.rooms()
	positions := map[string]position{}
	for id, r := range rooms {
		if at, begun := r.checkpoint.get(); begun && at.HistoryLeft.Before(s.config.since) {
			positions[id] = at
		}
	}
	delivered, err := s.ledger.read(ctx)
	if err != nil {
		return err
	}
	for id, at := range positions {
		rooms[id].compare(ctx, at, delivered[id])
	}
	for id, messages := range delivered {
		s.persist(ctx, comparisonSubject, func(*rc.Socket) error { return s.deleteIfRoomGone(ctx, id, messages) })
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	s.metrics.comparisons.Inc()
	return nil
}

// compare walks the room's history, and strikes what it finds from delivered.
// What is left may be gone. It gives up on a room that the server refuses.
func (r *room) compare(ctx context.Context, at position, delivered sentTimes) {
	history := r.client.History(r.description.Load().Room, r.config.since, time.Time{})
	var missed []rc.Message
	r.persist(ctx, "comparison", func(*rc.Socket) error {
		for !history.Done() || len(missed) > 0 {
			if len(missed) > 0 {
				if err := r.repair(missed); err != nil {
					return unlessRefused(err)
				}
				missed = nil
				continue
			}
			page, err := history.Next(ctx)
			if err != nil {
				return unlessRefused(err)
			}
			for _, m := range page {
				_, held := delivered[m.ID]
				delete(delivered, m.ID)
				// Newer messages are left to the sync, which lets them alert.
				if held && m.Deleted || !held && m.Type == "" && !m.UpdatedAt.After(at.Synced.Add(-overlap)) {
					missed = append(missed, m)
				}
			}
		}
		for id, sentAt := range delivered {
			if sentAt >= r.config.since.UnixMilli() {
				if err := r.deleteIfGone(ctx, r.id, id); err != nil {
					return err
				}
			}
			delete(delivered, id)
		}
		return nil
	})
}

func unlessRefused(err error) error {
	if refused(err) || errors.Is(err, errPrivacyChanged) {
		return nil
	}
	return err
}

func (r *room) repair(missed []rc.Message) error {
	converted, err := r.convertFetched(missed, time.Now().Add(never))
	if err != nil {
		return err
	}
	return r.publisher.repair(converted)
}

// deleteIfGone asks the server about the one message, since a delete is for good,
// and a message can be missing from a listing for other reasons.
func (s *source) deleteIfGone(ctx context.Context, roomID, id string) error {
	if s.publisher.hasDeleted(id) {
		return nil
	}
	m, err := s.client.Message(ctx, id)
	if !m.Deleted && !errors.Is(err, rc.ErrNotFound) {
		return unlessRefused(err)
	}
	return s.publisher.repair([]schemas.Message{deletion(roomID, id)})
}

// deleteIfRoomGone wants to hear both that the room is gone and that a message of
// it is. A room that the account has merely lost access to gives other answers.
func (s *source) deleteIfRoomGone(ctx context.Context, roomID string, delivered sentTimes) error {
	ids := slices.Collect(maps.Keys(delivered))
	if len(ids) == 0 {
		return nil
	}
	if _, err := s.client.RoomByID(ctx, roomID); !errors.Is(err, rc.ErrNotFound) {
		return unlessRefused(err)
	}
	if _, err := s.client.Message(ctx, ids[0]); !errors.Is(err, rc.ErrNotFound) {
		return unlessRefused(err)
	}
	for batch := range slices.Chunk(ids, syncBatch) {
		deletions := make([]schemas.Message, len(batch))
		for i, id := range batch {
			deletions[i] = deletion(roomID, id)
		}
		if err := s.publisher.repair(deletions); err != nil {
			return err
		}
	}
	return nil
}

func deletion(roomID, id string) schemas.Message {
	return schemas.Message{ID: id, RoomID: roomID, Deleted: true, Origin: schemas.OriginCatchUp}
}
