package text

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"

	"hubbub/internal/testkit"
)

type record struct {
	ID    string   `json:"_id"`
	Room  string   `json:"rid"`
	Text  string   `json:"msg"`
	Event string   `json:"t"`
	Words []string `json:"words"`
}

// readCorpus leaves out joins and leaves.
func readCorpus(t testing.TB, name string) []record {
	file, err := os.Open(testkit.SharedFile(t, "data/"+name))
	require.NoError(t, err)
	defer file.Close()
	var content io.Reader = file
	if strings.HasSuffix(name, ".gz") {
		content, err = gzip.NewReader(file)
		require.NoError(t, err)
	}
	var records []record
	for decoder := json.NewDecoder(content); decoder.More(); {
		var r record
		require.NoError(t, decoder.Decode(&r))
		if r.Event == "" {
			records = append(records, r)
		}
	}
	return records
}

// spans places each word that has a letter by the letters and digits before it, so that
// punctuation and its normalisation play no part.
func spans(words []string) map[[2]int]bool {
	placed, at := map[[2]int]bool{}, 0
	for _, word := range words {
		start := at
		for _, r := range word {
			if isAlphanumeric(r) {
				at++
			}
		}
		if strings.ContainsFunc(word, unicode.IsLetter) {
			placed[[2]int{start, at}] = true
		}
	}
	return placed
}

func TestChineseWordF1(t *testing.T) {
	texts := map[string]string{}
	for _, message := range readCorpus(t, "multilingual.jsonl") {
		texts[message.ID] = message.Text
	}
	var agreed, ours, theirs float64
	for _, sentence := range readCorpus(t, "zh-words.jsonl") {
		var pieces []string
		Pieces(texts[sentence.ID], func(piece string) { pieces = append(pieces, piece) })
		found, gold := spans(pieces), spans(sentence.Words)
		ours, theirs = ours+float64(len(found)), theirs+float64(len(gold))
		for span := range found {
			if gold[span] {
				agreed++
			}
		}
	}
	f1 := 2 * agreed / (ours + theirs)
	t.Logf("word F1 %.3f: precision %.3f, recall %.3f of %.0f words", f1, agreed/ours, agreed/theirs, theirs)
	require.GreaterOrEqual(t, f1, 0.75)
}

func TestTopHundredOfRealText(t *testing.T) {
	tokenizer := newTokenizer(t, Config{})
	counts := map[string]map[string]int{}
	for _, message := range append(readCorpus(t, "multilingual.jsonl"), readCorpus(t, "chat.jsonl.gz")...) {
		room, isLanguage := strings.CutPrefix(message.Room, "lang-")
		if !isLanguage {
			room = "en"
		}
		if counts[room] == nil {
			counts[room] = map[string]int{}
		}
		for _, word := range wordsOf(tokenizer, message.Text) {
			counts[room][word]++
		}
	}
	for room, expect := range map[string]struct{ present, absent string }{
		"en": {"ubuntu install apt-get kernel", "the just can don't dont im thanks lol http com dev usr 10"},
		"de": {"jahrhundert menschen stadt", "die der dass wurde jedoch aufgrund chr"},
		"fr": {"maison mère chien", "de c'est j'ai qu'il euh ouais ça fois"},
		"ru": {"фото 👍 ❤️ сочи", "не это очень ещё ха ❤"},
		"zh": {"中国 大学 铁路", "的 了 在 是 一个 他们 年 达"},
		"ja": {"料理 カレー 映画", "です ます ね こと ありがとう 行っ 美味しかっ"},
	} {
		count := counts[room]
		top := slices.SortedFunc(maps.Keys(count), func(a, b string) int { return cmp.Or(count[b]-count[a], cmp.Compare(a, b)) })[:100]
		t.Log(room, top)
		require.Subset(t, top, strings.Fields(expect.present), room)
		for word := range strings.FieldsSeq(expect.absent) {
			require.NotContains(t, top, word, room)
		}
	}
}
