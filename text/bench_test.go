package text

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func benchmarkMessages(b *testing.B, name string, messages []record) {
	tokenizer := newTokenizer(b, Config{Tokenizer: name})
	pass := func() {
		for _, message := range messages {
			tokenizer.Words(tokenizer.Sanitize(message.Text), func(string) {})
		}
	}
	pass() // loads the dictionaries
	b.ReportAllocs()
	for b.Loop() {
		pass()
	}
	b.ReportMetric(float64(b.N*len(messages))/b.Elapsed().Seconds(), "messages/s")
}

// One operation is the whole corpus, through both steps.
func BenchmarkRealChat(b *testing.B) {
	messages := readCorpus(b, "chat.jsonl.gz")
	for _, name := range []string{"chat", "simple"} {
		b.Run(name, func(b *testing.B) { benchmarkMessages(b, name, messages) })
	}
}

func BenchmarkLanguages(b *testing.B) {
	messages := readCorpus(b, "multilingual.jsonl")
	for _, room := range []string{"lang-de", "lang-fr", "lang-ru", "lang-zh", "lang-ja"} {
		inRoom := slices.DeleteFunc(slices.Clone(messages), func(message record) bool { return message.Room != room })
		b.Run(room, func(b *testing.B) { benchmarkMessages(b, "chat", inRoom) })
	}
}

// Time is linear in the text if each shape's MB/s is the same at both sizes.
func BenchmarkLongText(b *testing.B) {
	tokenizer := newTokenizer(b, Config{})
	for _, shape := range []struct{ name, unit string }{
		{"prose", "the quick fox. "}, {"oneWord", "x"}, {"hyphens", "a-"}, {"dots", "a."}, {"colons", "a:"}, {"slashes", " /."},
		{"links", "[a]("}, {"tags", "<t:1"}, {"ticks", "``a`"}, {"ats", "_@"}, {"mails", "a@ "}, {"signs", "c++1"}, {"accents", "\u0308"},
		{"joiners", "👩\u200D"}, {"flags", "🇨"}, {"thai", "กั"}, {"chinese", "魑魅"}, {"japanese", "アのー"},
	} {
		wordsOf(tokenizer, shape.unit) // loads its dictionary
		for _, kibibytes := range []int{16, 1024} {
			raw := strings.Repeat(shape.unit, kibibytes<<10/len(shape.unit))
			b.Run(fmt.Sprintf("%s/%dKiB", shape.name, kibibytes), func(b *testing.B) {
				b.SetBytes(int64(len(raw)))
				for b.Loop() {
					tokenizer.Words(tokenizer.Sanitize(raw), func(string) {})
				}
			})
		}
	}
}
