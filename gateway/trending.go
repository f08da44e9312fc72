package gateway

import "math"

// A word that was said once is no trend, however new it is.
const minTrendingCount = 2

// trend compares a window with all that came before it.
type trend struct{ window, allTime, future *table }

func (s *store) trend(v view) trend {
	return trend{s.table(v.scope, v.window), s.allTime(v.scope), s.windows.table(v.scope, future)}
}

func (t trend) tables() []*table { return []*table{t.window, t.allTime, t.future} }

func (t trend) top(places int) *podium {
	best := &podium{places: places}
	// The tables come from different partitions, so one may be a moment ahead.
	totalBefore := max(0, t.allTime.total-t.window.total-t.future.total)
	for _, s := range t.window.slots {
		if s.count < minTrendingCount || t.window.hidden.has(s.word) {
			continue
		}
		// Without a history everything is new, and the count decides.
		score := float64(s.count)
		if totalBefore > 0 {
			before := min(max(0, t.allTime.count(s.word)-s.count-t.future.count(s.word)), totalBefore)
			score = logLikelihood(float64(s.count), float64(t.window.total), float64(before), float64(totalBefore))
		}
		if score > 0 {
			best.offer(Entry{Word: s.word, Count: s.count, Score: threeDigits(score)})
		}
	}
	return best
}

// logLikelihood is the log-likelihood ratio G² of a word's counts in two bodies of
// text, or 0 unless its share of the first is the greater.
func logLikelihood(count, total, countBefore, totalBefore float64) float64 {
	if count*totalBefore <= countBefore*total {
		return 0
	}
	share := (count + countBefore) / (total + totalBefore)
	g := count * math.Log(count/(total*share))
	if countBefore > 0 {
		g += countBefore * math.Log(countBefore/(totalBefore*share))
	}
	return 2 * g
}

// threeDigits rounds a positive score. Every message moves every score a little,
// and sockets should not be sent the whole view for that.
func threeDigits(score float64) float64 {
	exponent := int(math.Floor(math.Log10(score))) - 2
	if exponent >= 0 {
		return math.Round(score/math.Pow10(exponent)) * math.Pow10(exponent)
	}
	return math.Round(score*math.Pow10(-exponent)) / math.Pow10(-exponent)
}
