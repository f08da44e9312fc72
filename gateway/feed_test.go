package gateway

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"hubbub/internal/testkit"
	"hubbub/schemas"
)

// model is the plain way to a view: sum up everything, and sort.
type model struct {
	clock
	said   map[schemas.RoomWord]int64
	hidden map[string]bool
}

func (m *model) view(v view) counts {
	all := counts{}
	for key, count := range m.said {
		age := m.now().Truncate(time.Minute).Sub(key.Minute)
		inWindow := v.window == allTime || age >= -5*time.Minute && age <= time.Duration(v.window)*time.Minute
		if count > 0 && inWindow && !m.hidden[key.Word] && (v.scope.all || v.scope.roomID == key.RoomID) {
			all[key.Word] += count
		}
	}
	ranked := slices.SortedFunc(maps.Keys(all), func(a, b string) int {
		return cmp.Or(cmp.Compare(all[b], all[a]), strings.Compare(a, b))
	})
	for place, word := range ranked {
		if v.top > 0 && place >= v.top {
			delete(all, word)
		}
	}
	return all
}

type modelViewer struct {
	*viewer
	view  view
	words counts
}

func (v *modelViewer) take(t testing.TB, frames []frame) {
	for _, f := range frames {
		maps.Copy(v.words, testkit.ParseWords(t, f.data))
	}
	maps.DeleteFunc(v.words, func(_ string, count int64) bool { return count == 0 })
}

// Viewers join, lag and leave at random while counts, moderation and the clock change.
func TestEveryViewerEndsUpWithItsView(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		m := &model{said: map[schemas.RoomWord]int64{}, hidden: map[string]bool{}}
		s := newStore(m.now)
		h := newHub(s)
		var viewers []*modelViewer
		words, rooms := rapid.SampledFrom(strings.Fields("a b c d e f")), rapid.SampledFrom([]string{"x", "y"})
		someViewer := func(rt *rapid.T) int {
			if len(viewers) == 0 {
				rt.Skip()
			}
			return rapid.IntRange(0, len(viewers)-1).Draw(rt, "viewer")
		}
		count := func(rt *rapid.T) {
			key := schemas.RoomWord{RoomID: rooms.Draw(rt, "room"), Word: words.Draw(rt, "word")}
			key.Minute = noon.Truncate(time.Minute).Add(time.Duration(rapid.IntRange(-3, 3).Draw(rt, "when")) * 30 * time.Minute)
			count := rapid.Int64Range(0, 4).Draw(rt, "count")
			delta := count - m.said[key]
			m.said[key] = count
			s.lock()
			defer s.unlock()
			require.NoError(rt, s.applyRoomWord(countRecord("", key.Key(), count)))
			s.allTime(scope{roomID: key.RoomID}).add(key.Word, delta)
			s.words.add(key.Word, delta)
		}
		catchUp := func(rt *rapid.T, v *modelViewer) {
			for len(v.woken) > 0 {
				<-v.woken
				v.take(t, v.next())
			}
			require.Equal(rt, m.view(v.view), v.words, fmt.Sprintf("%+v", v.view))
		}

		rt.Repeat(map[string]func(*rapid.T){
			"count": count,
			"count more": func(rt *rapid.T) {
				for range 4 {
					count(rt)
				}
			},
			"moderate": func(rt *rapid.T) {
				record := &kgo.Record{Key: []byte(words.Draw(rt, "word"))}
				if m.hidden[string(record.Key)] = !m.hidden[string(record.Key)]; m.hidden[string(record.Key)] {
					record.Value = []byte(hiddenValue)
				}
				require.NoError(rt, s.applyModeration(record))
			},
			"time":    func(rt *rapid.T) { m.advance(time.Duration(rapid.IntRange(-20, 40).Draw(rt, "minutes")) * time.Minute) },
			"publish": func(*rapid.T) { h.publish() },
			"join": func(rt *rapid.T) {
				v := &modelViewer{words: counts{}, view: view{
					scope:  rapid.SampledFrom([]scope{allRooms, {roomID: "x"}}).Draw(rt, "scope"),
					window: rapid.SampledFrom([]window{allTime, hour}).Draw(rt, "window"),
					top:    rapid.SampledFrom([]int{0, 2, 3}).Draw(rt, "top"),
				}}
				var opening []frame
				var err error
				v.viewer, opening, err = h.join(v.view)
				require.NoError(rt, err)
				v.take(t, opening)
				viewers = append(viewers, v)
			},
			"read one frame": func(rt *rapid.T) { v := viewers[someViewer(rt)]; v.take(t, v.next()) },
			"catch up":       func(rt *rapid.T) { v := viewers[someViewer(rt)]; h.publish(); catchUp(rt, v) },
			"leave": func(rt *rapid.T) {
				i := someViewer(rt)
				h.leave(viewers[i].view, viewers[i].viewer)
				viewers = slices.Delete(viewers, i, i+1)
			},
		})
		h.publish()
		for _, v := range viewers {
			catchUp(rt, v)
			h.leave(v.view, v.viewer)
		}
		require.Empty(rt, h.feeds)
		require.Zero(rt, s.words.watchers)
	})
}

func TestAChangeIsEncodedOnceForAllViewers(t *testing.T) {
	s := newStore(time.Now)
	h := newHub(s)
	var viewers [4]*viewer
	for i := range viewers {
		viewers[i], _, _ = h.join(view{scope: allRooms, top: 5})
	}
	s.words.set("tea", 1)
	h.publish()
	require.Same(t, viewers[0].next()[0].message, viewers[1].next()[0].message)

	s.words.set("tea", 2)
	s.words.set("milk", 1)
	h.publish()
	merged := viewers[2].next()
	require.JSONEq(t, `[{"word":"tea","count":2},{"word":"milk","count":1}]`, string(merged[0].data))
	require.Same(t, merged[0].message, viewers[3].next()[0].message)
}

func TestANewcomerNeverSeesACountGoBack(t *testing.T) {
	s := newStore(time.Now)
	h := newHub(s)
	newcomer, _, _ := h.join(view{scope: allRooms})
	s.words.set("tea", 4)
	h.publish()
	s.words.set("tea", 5)
	for range 2 {
		require.JSONEq(t, `[{"word":"tea","count":5}]`, string(newcomer.next()[0].data))
	}
}

func TestViewsAreLimited(t *testing.T) {
	h := newHub(newStore(time.Now))
	for top := range maxViews {
		_, _, err := h.join(view{scope: allRooms, top: top})
		require.NoError(t, err)
	}
	_, _, err := h.join(view{scope: allRooms, top: maxViews})
	require.ErrorContains(t, err, "limit of 1000 different views")
	_, _, err = h.join(view{scope: allRooms, top: 1})
	require.NoError(t, err)
}
