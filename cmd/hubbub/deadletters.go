package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"hubbub/internal/deadletters"
	"hubbub/internal/kafka"
	"hubbub/internal/topics"
)

type deadLettersCommand struct {
	List    listLettersCommand    `cmd:"" default:"withargs" help:"Print the dead letters, oldest first."`
	Retry   retryLettersCommand   `cmd:"" help:"Have dead letters processed again."`
	Discard discardLettersCommand `cmd:"" help:"Give dead letters up."`
}

// letterPlaceFlags say where dead letters are.
type letterPlaceFlags struct {
	From   []string         `help:"Look only in these places (default: all that the flags reach)." placeholder:"PLACE"`
	Kafka  kafka.Flags      `embed:"" group:"Kafka"`
	Tables letterTableFlags `embed:"" group:"Outbox and inbox"`
	// Other commands take it, so scripts pass it to all.
	SchemaRegistry string `hidden:""`
}

func (f *letterPlaceFlags) places(needs func(topics.Names) []topics.ACL) (deadletters.Places, error) {
	places := deadletters.Places{
		{Name: "kafka", Open: func(ctx context.Context) (deadletters.Place, error) {
			cluster, err := f.Kafka.Connect(ctx, needs)
			return deadletters.Topic{Cluster: cluster}, err
		}},
	}
	tables, err := f.Tables.places()
	if err != nil {
		return nil, err
	}
	// Whoever names a database and no broker may have no Hubbub running.
	if f.Tables.DatabaseURL != "" && len(f.Kafka.Brokers) == 0 && len(f.From) == 0 {
		return tables, nil
	}
	return append(places, tables...).Only(f.From)
}

type listLettersCommand struct {
	JSON   bool             `help:"Print a JSON array, with each letter's bytes in Base64."`
	Places letterPlaceFlags `embed:""`
}

func (c *listLettersCommand) Run(ctx context.Context) error {
	places, err := c.Places.places(topics.Names.ListLettersACLs)
	if err != nil {
		return err
	}
	if c.JSON {
		return printLettersAsJSON(ctx, places)
	}
	return printLettersAsTable(ctx, places)
}

func printLettersAsJSON(ctx context.Context, places deadletters.Places) error {
	before := "["
	err := places.List(ctx, func(letter deadletters.Letter) error {
		encoded, err := json.Marshal(letter)
		if err == nil {
			_, err = fmt.Printf("%s%s", before, encoded)
			before = ",\n"
		}
		return err
	})
	if before != "[" {
		fmt.Println("]")
	} else if err == nil {
		fmt.Println("[]")
	}
	return err
}

func printLettersAsTable(ctx context.Context, places deadletters.Places) error {
	// The table is aligned in parts, so that a long one is not held in memory.
	const rowsPerPart = 1000
	table, rows := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0), 0
	err := places.List(ctx, func(letter deadletters.Letter) error {
		if rows++; rows == 1 {
			fmt.Fprintln(table, "ID\tTIME\tORIGIN\tKEY\tBYTES\tCAUSE")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%s\n", letter.ID, letter.Time.UTC().Format(time.RFC3339),
			letterCell(letter.Origin, 300), letterCell(letter.Key, 40), len(letter.Value), letterCell(letter.Cause, 300))
		if rows%rowsPerPart == 0 {
			return table.Flush()
		}
		return nil
	})
	if rows == 0 && err == nil {
		fmt.Fprintln(os.Stderr, "No dead letters.")
	}
	return errors.Join(table.Flush(), err)
}

// letterCell keeps others' bytes from breaking the table or steering the terminal.
func letterCell(text string, width int) string {
	if cut := fmt.Sprintf("%.*s", width, text); len(cut) < len(text) {
		text = cut + "…"
	}
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

type settleLettersFlags struct {
	IDs    []string         `arg:"" optional:"" name:"id" help:"Ids as list prints them, such as kafka:12."`
	All    bool             `help:"Take every dead letter."`
	Places letterPlaceFlags `embed:""`
}

type (
	retryLettersCommand struct {
		Letters settleLettersFlags `embed:""`
	}
	discardLettersCommand struct {
		Letters settleLettersFlags `embed:""`
	}
)

func (c *retryLettersCommand) Run(ctx context.Context) error {
	return c.Letters.settle(ctx, deadletters.Retry, "Retried")
}

func (c *discardLettersCommand) Run(ctx context.Context) error {
	return c.Letters.settle(ctx, deadletters.Discard, "Discarded")
}

func (f *settleLettersFlags) settle(ctx context.Context, action deadletters.Action, done string) error {
	if f.All == (len(f.IDs) > 0) {
		return fmt.Errorf("name the letters to %s, or else give --all", action)
	}
	places, err := f.Places.places(topics.Names.SettleLettersACLs)
	if err != nil {
		return err
	}
	if f.All {
		f.IDs = nil
	}
	settled, err := places.Settle(ctx, action, f.IDs)
	if err == nil || settled > 0 {
		fmt.Printf("%s: %d\n", done, settled)
	}
	return err
}
