package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"hubbub/gateway"
)

type topCommand struct {
	Address gatewayAddress `embed:""`
	Top     topFlags       `embed:""`
}

func (c *topCommand) Run(ctx context.Context) error {
	client, err := c.Address.client()
	if err != nil {
		return err
	}
	return c.Top.print(ctx, client)
}

type topFlags struct {
	Number   uint32 `short:"n" help:"How many words to print; 0 means all." default:"20" placeholder:"N"`
	Room     string `help:"Only this room, by name or id."`
	Window   string `help:"Only the last 1h, 24h or 7d (default: all, or 1h for --trending)." enum:",all,1h,24h,7d" default:"" placeholder:"WINDOW"`
	Trending bool   `help:"Rank by how unusual a word is in the window, not by its count."`
	JSON     bool   `help:"Print JSON."`
}

func (f *topFlags) print(ctx context.Context, client gateway.Client) error {
	entries, err := client.Words(ctx, gateway.Query{Top: int(f.Number), Room: f.Room, Window: f.Window, Trending: f.Trending})
	if err != nil {
		return err
	}
	if f.JSON {
		return printWordsAsJSON(entries)
	}
	if len(entries) == 0 {
		fmt.Fprintln(os.Stderr, "No words to show.")
	}
	return writeWordTable(os.Stdout, entries)
}

func printWordsAsJSON(words any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(words)
}

// writeWordTable puts the word last, as its width on a terminal cannot be known.
func writeWordTable(to io.Writer, entries []gateway.Entry) error {
	score := func(e gateway.Entry) string { return strconv.FormatFloat(e.Score, 'f', -1, 64) }
	var countWidth, scoreWidth int
	for _, e := range entries {
		countWidth, scoreWidth = max(countWidth, len(strconv.FormatInt(e.Count, 10))), max(scoreWidth, len(score(e)))
	}
	out := bufio.NewWriter(to)
	for _, e := range entries {
		if e.Score > 0 {
			fmt.Fprintf(out, "G²=%-*s  ", scoreWidth, score(e))
		}
		fmt.Fprintf(out, "%*d  %s\n", countWidth, e.Count, terminalWord(e.Word))
	}
	return out.Flush()
}

// terminalWord quotes a word that would break the line or steer the terminal.
func terminalWord(word string) string {
	if strings.ContainsFunc(word, func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }) {
		return strconv.Quote(word)
	}
	return word
}
