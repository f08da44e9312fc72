package processors

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"hubbub/schemas"
	"hubbub/text"
)

// Rules are all the settings that decide what is counted.
type Rules struct {
	Text         text.Config
	PrivateRooms bool
	IgnoreBots   bool
	// NoRooms leaves out the counts per room and minute.
	NoRooms bool
}

// String gives the rules as the rules topic holds them. Equal rules give equal text.
func (r Rules) String() string {
	described := struct {
		TextVersion   int      `json:"textVersion"`
		Tokenizer     string   `json:"tokenizer"`
		Languages     []string `json:"languages,omitempty"`
		MinWordLength int      `json:"minWordLength,omitempty"`
		StopWords     string   `json:"stopWordsHash,omitempty"`
		PrivateRooms  bool     `json:"countPrivateRooms,omitempty"`
		IgnoreBots    bool     `json:"ignoreBots,omitempty"`
		NoRooms       bool     `json:"noRooms,omitempty"`
	}{
		TextVersion: text.Version, Tokenizer: r.Text.Tokenizer, Languages: asSet(r.Text.Languages), MinWordLength: r.Text.MinWordLength,
		PrivateRooms: r.PrivateRooms, IgnoreBots: r.IgnoreBots, NoRooms: r.NoRooms,
	}
	if len(r.Text.StopWords) > 0 {
		described.StopWords = fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(asSet(r.Text.StopWords), "\n"))))
	}
	encoded, _ := json.Marshal(described) // cannot fail on these types
	return string(encoded)
}

func asSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// showsRoom tells whether a room's words and name may appear in the cloud.
func (r Rules) showsRoom(kind schemas.RoomKind) bool {
	return kind != schemas.RoomDirect && (kind != schemas.RoomPrivate || r.PrivateRooms)
}

func (r Rules) counts(v version) bool {
	return v.text != "" && r.showsRoom(v.roomKind) && (!v.bot || !r.IgnoreBots)
}
