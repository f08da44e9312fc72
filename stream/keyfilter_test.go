package stream

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKeyFilterKeepsEveryKeyAndDeniesMostOthersAsItGrows(t *testing.T) {
	var filter keyFilter
	assert.True(t, filter.mayHold("new"), "a filter that has not learnt all keys denies none")
	filter.complete.Store(true)
	assert.False(t, filter.mayHold("new"))

	const keys, others = 5_000_000, 100_000
	held := func(from, count int) (n int) {
		for i := range count {
			if filter.mayHold(strconv.Itoa(from + i)) {
				n++
			}
		}
		return n
	}
	for i := range keys {
		filter.add([]byte(strconv.Itoa(i)))
	}
	assert.Equal(t, keys, held(0, keys))
	assert.Less(t, held(keys, others), others/20)
	assert.Len(t, filter.layers, maxLayers)
}
