package stream

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestAMemtableIsAMap(t *testing.T) {
	random, values := rand.New(rand.NewPCG(1, 1)), [][]byte{nil, {}, {0}, {1}, []byte("a longer one"), make([]byte, blockSize-12), make([]byte, blockSize+1)}
	var table memtable
	for _, keys := range []int{1000, 1, 200} {
		model := map[string][]byte{}
		table.reset()
		for range 5 * keys {
			key := []string{"", "\x00", "a common start "}[random.IntN(3)] + strconv.Itoa(random.IntN(keys))[1:]
			want, known := model[key]
			got, found := table.get([]byte(key))
			require.Equal(t, []any{want, known}, []any{got, found}, key)
			model[key] = values[random.IntN(len(values))]
			table.put([]byte(key), model[key])
		}
		var order []string
		for key, value := range table.sorted() {
			require.Equal(t, model[string(key)], value)
			order = append(order, string(key))
		}
		require.Equal(t, slices.Sorted(maps.Keys(model)), order)
	}
}

func TestAStoreFindsItsKeysWhereverTheyAre(t *testing.T) {
	const keys = 20_000
	dir := t.TempDir()
	open := func() *store {
		s, err := openStore(dir, topicPartition{}, checkpoint{}, func(checkpoint) bool { return true })
		require.NoError(t, err)
		return s
	}
	s := open()
	check := func(where string) {
		for n := range keys {
			got, err := s.get(strconv.Itoa(n))
			require.NoError(t, err)
			require.Equal(t, []byte{byte(n)}, got, where)
		}
	}
	for n := 0; n < keys; n += 2 {
		s.stage(strconv.Itoa(n), []byte{byte(n)})
		require.NoError(t, s.apply(&kgo.Record{Key: []byte(strconv.Itoa(n + 1)), Value: []byte{byte(n + 1)}}))
	}
	check("staged or restored")
	s.commit(6)
	check("committed")
	require.NoError(t, s.save(true))
	check("on disk")
	require.NoError(t, s.close())

	s = open()
	require.EqualValues(t, 7, s.checkpoint.Next)
	check("while the filter is filled")
	s.disk.learning.Wait()
	check("after that")
	require.False(t, s.disk.keys.mayHold("x") && s.disk.keys.mayHold("y"))
	require.NoError(t, s.close())
}

// BenchmarkDiskGet reads a table of counts that has been saved many times, as after a long run.
func BenchmarkDiskGet(b *testing.B) {
	const keys = 300_000
	d, _, err := openDisk(b.TempDir(), checkpoint{}, func(checkpoint) bool { return false })
	require.NoError(b, err)
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		var entries memtable
		for range keys / 20 {
			entries.put(strconv.AppendInt([]byte("word"), random.Int64N(keys), 36), make([]byte, 8))
		}
		require.NoError(b, d.write(&entries, checkpoint{}))
	}
	for b.Loop() {
		_, err = d.get("word" + strconv.FormatInt(random.Int64N(keys), 36))
	}
	require.NoError(b, errors.Join(err, d.close()))
}
