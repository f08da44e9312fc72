package access

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const wall, shop = "wall-0123456789abcdef", "shop-0123456789abcdef"

func TestTokensFilesAsPeopleSaveThem(t *testing.T) {
	clean := "wall " + wall + " view\nshop/orders " + shop + " publish,subscribe\n"
	want, err := parseTokens([][]byte{[]byte(clean)})
	require.NoError(t, err)
	require.Equal(t, Caller{"shop/orders", View | Publish | Subscribe}, want[digest("token ", shop)])
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, file := range map[string]string{
		"Windows":     "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"PowerShell":  utf16,
		"typed":       "# Ours\n\n  wall\t" + wall + "   VIEW # the lobby\nshop/orders " + shop + " Subscribe, Publish",
		"spreadsheet": "sep=;\nName;Token;Rights\nwall;" + wall + ";view\n;;\n\"shop/orders\";\"" + shop + "\";\"publish,subscribe\"\n",
	} {
		got, err := parseTokens([][]byte{[]byte(file)})
		require.NoError(t, err, name)
		require.Equal(t, want, got, name)
	}
}

func TestAFaultyLineIsNamedButNotQuoted(t *testing.T) {
	for line, cause := range map[string]string{
		"shop " + shop:              "write a name, a token and its rights",
		"shop short view":           "at least 16",
		"shop view " + shop:         "right number 1 is not known",
		"shop " + wall + " publish": "an earlier line has the same token",
	} {
		_, err := parseTokens([][]byte{[]byte("wall " + wall + " view\n" + line)})
		require.ErrorContains(t, err, "line 2: ")
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "0123456789")
	}
}
