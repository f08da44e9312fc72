package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"hubbub/internal/importer"
	"hubbub/internal/kafka"
	"hubbub/internal/topics"
	"hubbub/schemas"
)

// A file of the wrong kind has a problem in every line.
const maxProblemsShownPerFile = 1000

type importCommand struct {
	Input    importFlags   `embed:""`
	Kafka    kafka.Flags   `embed:"" group:"Kafka"`
	Registry registryFlags `embed:"" group:"Schema registry"`
	Token    string        `help:"A token for the built-in registry of a local hubbub run." placeholder:"SECRET" group:"Schema registry"`
}

func (*importCommand) Help() string {
	return "Reads JSON Lines, arrays, {\"messages\":[…]}, mongoexport files and room exports, plain, gzipped or zipped. " +
		"A .txt file is one message a line. Importing a file twice changes no count."
}

func (c *importCommand) Run(ctx context.Context, log *slog.Logger) error {
	if _, err := importer.CheckFiles(c.Input.Files); err != nil {
		return err
	}
	if c.Registry.URL == "" {
		// The token is Hubbub's own, so no other registry gets it.
		c.Registry.URL, c.Registry.Password = defaultURL, cmp.Or(c.Registry.Password, c.Token)
	}
	registry, err := c.Registry.client()
	if err != nil {
		return err
	}
	cluster, err := c.Kafka.Connect(ctx, topics.Names.ImportACLs)
	if err != nil {
		return err
	}
	messages := slices.DeleteFunc(cluster.Topics.Specs(), func(spec topics.Spec) bool { return spec.Name != cluster.Topics.Messages })
	if err := cluster.EnsureTopics(ctx, messages...); err != nil {
		return err
	}
	report, err := c.Input.sendAndReport(ctx, cluster, registry, log)
	if err != nil && !errors.Is(err, importer.ErrBadLines) {
		return err
	}
	fmt.Printf("Messages imported: %d", report.Messages)
	if report.NotText > 0 {
		fmt.Printf(" (system, encrypted or deleted, and so not counted: %d)", report.NotText)
	}
	fmt.Println()
	if last := report.LastWithoutID; !last.IsZero() {
		fmt.Printf("Some messages have no id, so a connector would count them again.\n"+
			"To keep its history from overlapping: --rocketchat-since %s\n",
			last.Truncate(time.Second).Add(time.Second).Format(time.RFC3339))
	}
	return err
}

// importFlags are what import and count share.
type importFlags struct {
	Files []string `arg:"" name:"file" help:"Exports or .txt files; - is standard input."`
	Rooms []string `help:"Read only these rooms, by name or id. A private room is read only if it is named." placeholder:"ROOM"`
	Text  bool     `help:"Read every file as plain text, one message a line."`
}

// send imports the files. After importer.ErrBadLines, the good lines are acknowledged.
func (f *importFlags) send(ctx context.Context, cluster *kafka.Cluster, registry *schemas.Registry, log *slog.Logger) error {
	_, err := f.sendAndReport(ctx, cluster, registry, log)
	return err
}

func (f *importFlags) sendAndReport(ctx context.Context, cluster *kafka.Cluster, registry *schemas.Registry, log *slog.Logger) (importer.Report, error) {
	size, err := importer.CheckFiles(f.Files)
	if err != nil {
		return importer.Report{}, err
	}
	bar := newProgressBar(size)
	shown := map[string]int{}
	report, err := importer.Send(ctx, cluster, registry, importer.Options{
		Files: f.Files, Stdin: os.Stdin, Rooms: f.Rooms, Text: f.Text,
		OnProgress: func(done int64) { _ = bar.Set64(done) },
		OnProblem: func(problem importer.Problem) {
			switch shown[problem.File]++; {
			case shown[problem.File] <= maxProblemsShownPerFile || problem.Line == 0:
				_ = bar.Clear()
				fmt.Fprintln(os.Stderr, problem)
			case shown[problem.File] == maxProblemsShownPerFile+1:
				fmt.Fprintf(os.Stderr, "%s: further bad lines are counted but not shown\n", problem.File)
			}
		},
	})
	_ = bar.Finish()
	if err == nil || errors.Is(err, importer.ErrBadLines) {
		logRooms(log, report)
	}
	return report, err
}

func newProgressBar(size int64) *progressbar.ProgressBar {
	if size <= 0 {
		size = -1
	}
	return progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetDescription("importing"), progressbar.OptionShowBytes(true), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSetWidth(20))
}

func logRooms(log *slog.Logger, report importer.Report) {
	if len(report.UnknownKind) > 0 {
		log.Warn("the export does not say whether these rooms are private or direct, and all were read; choose with --rooms",
			"rooms", importer.List(report.UnknownKind))
	}
	if len(report.NotFound) > 0 {
		log.Warn("no message is in these of --rooms", "rooms", importer.List(report.NotFound))
	}
	if report.Direct > 0 {
		log.Info("left out direct messages", "messages", report.Direct)
	}
	if report.Private > 0 {
		log.Info("left out private rooms; name them with --rooms to read them", "messages", report.Private)
	}
	if report.OtherRooms > 0 {
		log.Info("left out the rooms not in --rooms", "messages", report.OtherRooms)
	}
}
