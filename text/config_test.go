package text

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestParseLanguages(t *testing.T) {
	for _, written := range [][]string{
		{"en", "de"}, {"EN", " De ", ""}, {"en-US", "de_CH.UTF-8", "en-GB"}, {"eng", "deu"}, {"English", "Deutsch"}, {"en de"}, {"en;de"},
	} {
		codes, err := ParseLanguages(written)
		require.NoError(t, err)
		require.Equal(t, []string{"de", "en"}, codes, written)
	}
}

func TestBadConfigsAreNamed(t *testing.T) {
	for want, config := range map[string]Config{
		`no tokenizer "fancy"`:                   {Tokenizer: "fancy"},
		`language "klingon": choose from en, de`: {Tokenizer: "chat", Languages: []string{"en", "klingon"}},
		"cannot be -1":                           {Tokenizer: "chat", MinWordLength: -1},
		"cannot be 65":                           {Tokenizer: "chat", MinWordLength: 65},
		"simple tokenizer has no stop words":     {Tokenizer: "simple", StopWords: []string{"tea"}},
	} {
		_, err := New(config)
		require.ErrorContains(t, err, want)
	}
}

func TestStopListsAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("kafka\r\nc#\r\ngröße\r\n🎉\r\n")
	require.NoError(t, err)
	for name, list := range map[string]string{
		"lines":       "kafka\nc#\ngröße\n🎉\n",
		"Windows":     "\uFEFFKafka\r\nC#\r\n\r\nGRÖẞE\r\n🎉",
		"old Mac":     "kafka\rc#\rgro\u0308ße\r:tada:\r",
		"UTF-16":      utf16,
		"commas":      "kafka, c#,größe,\n🎉",
		"spreadsheet": "sep=;\n\"kafka\";\"c#\";;\n;;;\n\"größe\"\t🎉",
		"comments":    "# Our list\nkafka # too common, really\n// more\nc#\ngröße | size\n#gone\n🎉",
		"pasted":      "```text\nkafka\nc#\ngröße\n🎉\n```",
		"JSON":        `["kafka", "c#", "größe", "🎉"]`,
	} {
		words, err := ReadStopWords(strings.NewReader(list))
		require.NoError(t, err, name)
		require.Equal(t, []string{"kafka", "c#", "größe", "🎉"}, words, name)
	}
}

func TestBadStopListsAreNamed(t *testing.T) {
	for want, list := range map[string]string{
		"line 2 is not UTF-8":                      "tea\r\ngr\xf6\xdfe",
		"line 1 is not UTF-8":                      "PK\x03\x04\x00\x00",
		`line 2: "New York" is more than one word`: "tea\nNew York",
		"larger than 8 MiB":                        strings.Repeat("tea\n", maxStopListBytes/4+1),
	} {
		_, err := ReadStopWords(strings.NewReader(list))
		require.ErrorContains(t, err, want)
	}
}
