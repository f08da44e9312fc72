package deadletters_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"hubbub/internal/deadletters"
	"hubbub/internal/testkit"
	"hubbub/internal/topics"
)

func letter(kafka *testkit.Kafka, origin, value string, headers ...kgo.RecordHeader) *kgo.Record {
	return &kgo.Record{Topic: kafka.Topics.DeadLetters, Key: []byte("key"), Value: []byte(value), Headers: append(headers,
		kgo.RecordHeader{Key: topics.HeaderCause, Value: []byte("truncated")}, kgo.RecordHeader{Key: topics.HeaderTopic, Value: []byte(origin)},
		kgo.RecordHeader{Key: topics.HeaderPartition, Value: []byte("2")}, kgo.RecordHeader{Key: topics.HeaderOffset, Value: []byte("41")})}
}

func placesOf(kafka *testkit.Kafka) deadletters.Places {
	return deadletters.Places{{Name: "kafka", Open: func(context.Context) (deadletters.Place, error) {
		return deadletters.Topic{Cluster: kafka.Cluster}, nil
	}}}
}

func list(t *testing.T, places deadletters.Places) (ids []string) {
	require.NoError(t, places.List(t.Context(), func(l deadletters.Letter) error { ids = append(ids, l.ID); return nil }))
	return ids
}

func TestALetterIsRetriedOnceAndAsItWas(t *testing.T) {
	for name, embedded := range map[string]bool{"in a transaction": false, "on the embedded broker": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kafka := testkit.FakeKafka(t)
			kafka.Embedded = embedded
			places, trace := placesOf(kafka), kgo.RecordHeader{Key: "trace", Value: []byte("7")}
			require.Empty(t, list(t, places))
			kafka.Produce(t, letter(kafka, kafka.Topics.Messages, "a"), letter(kafka, kafka.Topics.MessageLoop, "\x00b", trace), letter(kafka, kafka.Topics.Events, "c"))

			settled, err := places.Settle(t.Context(), deadletters.Retry, []string{"kafka:1", "kafka:1"})
			require.NoError(t, err)
			require.Equal(t, 1, settled)
			require.Equal(t, []string{"kafka:0", "kafka:2"}, list(t, places))

			settled, err = places.Settle(t.Context(), deadletters.Retry, []string{"kafka:1"})
			require.EqualError(t, err, "kafka: letter 1 does not exist, or is settled already")
			require.Zero(t, settled)

			settled, err = places.Settle(t.Context(), deadletters.Discard, nil)
			require.NoError(t, err)
			require.Equal(t, 2, settled)
			require.Empty(t, list(t, places))

			retried := kafka.Records(t, kafka.Topics.Messages)
			require.Len(t, retried, 1)
			require.Equal(t, "key", string(retried[0].Key))
			require.Equal(t, "\x00b", string(retried[0].Value))
			require.Equal(t, []kgo.RecordHeader{trace}, retried[0].Headers)
			require.Empty(t, kafka.Records(t, kafka.Topics.Events))
		})
	}
}

func TestLettersThatCannotBeRetriedStayAndHoldNoOtherBack(t *testing.T) {
	kafka := testkit.FakeKafka(t)
	kafka.Produce(t,
		letter(kafka, kafka.Topics.Messages, "cut", kgo.RecordHeader{Key: topics.HeaderTruncated, Value: []byte("true")}),
		letter(kafka, kafka.Topics.Words, "into a table"),
		letter(kafka, kafka.Topics.Messages, "good", kgo.RecordHeader{Key: topics.HeaderTopic, Value: []byte(kafka.Topics.Events)}))
	settled, err := placesOf(kafka).Settle(t.Context(), deadletters.Retry, nil)
	require.Equal(t, 1, settled)
	require.ErrorContains(t, err, "letter 0 was too large")
	require.ErrorContains(t, err, `letter 1 comes from topic "hubbub.words"`)
	require.Equal(t, []string{"kafka:0", "kafka:1"}, list(t, placesOf(kafka)))
	require.Len(t, kafka.Records(t, kafka.Topics.Messages), 1)
}

func TestARetryWhoseMarkFailsIsUndone(t *testing.T) {
	kafka := testkit.FakeKafka(t)
	kafka.Produce(t, letter(kafka, kafka.Topics.Messages, "a"))
	kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: kafka.Topics.Settled, Err: kerr.TopicAuthorizationFailed})
	settled, err := placesOf(kafka).Settle(t.Context(), deadletters.Retry, nil)
	require.ErrorIs(t, err, kerr.TopicAuthorizationFailed)
	require.Zero(t, settled)
	require.Equal(t, []string{"kafka:0"}, list(t, placesOf(kafka)))
	require.Empty(t, kafka.Records(t, kafka.Topics.Messages))
}

func TestManyLettersAreSettledAndTheirMarksGoWithThem(t *testing.T) {
	const count = 6000
	kafka := testkit.FakeKafka(t)
	letters := make([]*kgo.Record, count)
	for i := range letters {
		letters[i] = letter(kafka, kafka.Topics.Messages, "a")
	}
	kafka.Produce(t, letters...)
	settled, err := placesOf(kafka).Settle(t.Context(), deadletters.Retry, nil)
	require.NoError(t, err)
	require.Equal(t, count, settled)
	require.Len(t, kafka.Records(t, kafka.Topics.Messages), count)

	var expired kadm.Offsets
	expired.AddOffset(kafka.Topics.DeadLetters, 0, count-1, -1)
	_, err = kadm.NewClient(kafka.NewClient(t)).DeleteRecords(t.Context(), expired)
	require.NoError(t, err)
	settled, err = placesOf(kafka).Settle(t.Context(), deadletters.Discard, nil)
	require.NoError(t, err)
	require.Zero(t, settled)
	require.Len(t, kafka.Records(t, kafka.Topics.Settled), 2*count-1)
}

func TestAPlaceThatIsDownHidesNoOther(t *testing.T) {
	kafka := testkit.FakeKafka(t)
	kafka.Produce(t, letter(kafka, kafka.Topics.Messages, "a"))
	down := deadletters.NamedPlace{Name: "outbox", Open: func(context.Context) (deadletters.Place, error) { return nil, errors.New("down") }}
	places := append(deadletters.Places{down}, placesOf(kafka)...)

	var listed []deadletters.Letter
	require.EqualError(t, places.List(t.Context(), func(l deadletters.Letter) error { listed = append(listed, l); return nil }), "outbox: down")
	require.Len(t, listed, 1)
	require.Equal(t, deadletters.Letter{
		ID: "kafka:0", Time: listed[0].Time, Origin: "hubbub.messages/2@41", Key: "key", Cause: "truncated", Value: []byte("a"),
	}, listed[0])

	only, err := places.Only([]string{"kafka"})
	require.NoError(t, err)
	require.Equal(t, []string{"kafka:0"}, list(t, only))
	_, err = places.Only([]string{"inbox"})
	require.ErrorContains(t, err, "outbox, kafka")

	_, err = places.Settle(t.Context(), deadletters.Discard, []string{"kafka:0", "0"})
	require.ErrorContains(t, err, `"0" is not an id`)
	settled, err := places.Settle(t.Context(), deadletters.Discard, []string{"kafka:0"})
	require.NoError(t, err)
	require.Equal(t, 1, settled)
}
