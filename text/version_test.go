package text

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// A change to the rules, the lists or a library's tables must not go unnoticed: an edit
// would subtract other words than were once added.
func TestVersionRisesWithTheRules(t *testing.T) {
	fingerprints := map[int]string{1: "cf8a210eba2c4105"}

	digest := sha256.New()
	for _, l := range languages {
		fmt.Fprintln(digest, l.code, listedWords(l.base), ownList(l.code))
	}
	fmt.Fprintln(digest, ownList("any"), traditionalPairs, shortcodeAliases, plainEndings, namesLikeDomains)
	for _, name := range []string{"chat", "simple"} {
		tokenizer := newTokenizer(t, Config{Tokenizer: name})
		for raw := range randomTexts(5000, troublemakers) {
			fmt.Fprintln(digest, wordsOf(tokenizer, raw))
		}
	}
	require.Equal(t, fingerprints[Version], fmt.Sprintf("%.8x", digest.Sum(nil)), "raise Version, and add its fingerprint")
}
