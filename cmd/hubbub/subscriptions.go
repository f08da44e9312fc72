package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"text/tabwriter"

	"google.golang.org/protobuf/encoding/protojson"

	"hubbub/schemas"
	pb "hubbub/schemas/awakari/subscriptionspb"
	"hubbub/subscriptions/grpcapi"
	"hubbub/wildcard"
)

// subscriptionCommands are embedded in the command line, so each field is a command.
type subscriptionCommands struct {
	Subscribe     subscribeCommand `cmd:"" help:"Subscribe to a query, such as 'kube* AND NOT author:ci-bot'."`
	Subscriptions struct {
		List   listSubscriptionsCommand  `cmd:"" default:"withargs" help:"List your subscriptions."`
		Read   readSubscriptionCommand   `cmd:"" help:"Print the matches that you have not read, and wait for more."`
		Pause  pauseSubscriptionCommand  `cmd:"" help:"Match nothing until resumed."`
		Resume resumeSubscriptionCommand `cmd:"" help:"Match again."`
		Delete deleteSubscriptionCommand `cmd:"" help:"Delete a subscription."`
	} `cmd:"" help:"List, read, pause, resume or delete your subscriptions."`
	Publish publishCommand `cmd:"" help:"Publish an event."`
}

type subscribeCommand struct {
	Query       []string  `arg:"" help:"What to match. Quote it, or the shell expands its wildcards."`
	Description string    `short:"d" help:"A name for the subscription."`
	Follow      bool      `short:"f" help:"Go on to print its matches."`
	Server      grpcFlags `embed:""`
}

func (c *subscribeCommand) Run(ctx context.Context, log *slog.Logger) error {
	query := strings.Join(c.Query, " ")
	_, err := wildcard.Parse(query)
	if invalid, ok := errors.AsType[*wildcard.QueryError](err); ok {
		return fmt.Errorf("%w\n%s", invalid, invalid.Pointer())
	}
	read := readSubscriptionCommand{subscriptionArgument: subscriptionArgument{Server: c.Server}}
	err = c.Server.call(ctx, func(client *grpcapi.Client) error {
		created, err := client.Create(ctx, &pb.CreateRequest{Md: &pb.Metadata{Description: c.Description, Enabled: true}, Query: query})
		read.ID = created.GetId()
		return err
	})
	if err != nil {
		return err
	}
	if c.Follow {
		log.Info("subscribed; it goes on collecting matches after Ctrl-C", "id", read.ID)
		return read.Run(ctx)
	}
	_, err = fmt.Println(read.ID)
	return err
}

type listSubscriptionsCommand struct {
	JSON   bool      `help:"Print JSON."`
	Server grpcFlags `embed:""`
}

type listedSubscription struct {
	ID          string `json:"id"`
	Enabled     bool   `json:"enabled"`
	Query       string `json:"query"`
	Description string `json:"description"`
}

func (c *listSubscriptionsCommand) Run(ctx context.Context) error {
	list := []listedSubscription{}
	err := c.Server.call(ctx, func(client *grpcapi.Client) error {
		return client.Each(ctx, func(id string, found *pb.ReadResponse) {
			list = append(list, listedSubscription{id, found.GetMd().GetEnabled(), found.GetQuery(), found.GetMd().GetDescription()})
		})
	})
	if err != nil {
		return err
	}
	if c.JSON {
		return json.NewEncoder(os.Stdout).Encode(list)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTATE\tQUERY\tDESCRIPTION")
	for _, s := range list {
		state := map[bool]string{true: "active", false: "paused"}[s.Enabled]
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", s.ID, state, plainLine(s.Query), plainLine(s.Description))
	}
	return table.Flush()
}

type subscriptionArgument struct {
	ID     string    `arg:"" help:"The subscription's id."`
	Server grpcFlags `embed:""`
}

type (
	pauseSubscriptionCommand  struct{ subscriptionArgument }
	resumeSubscriptionCommand struct{ subscriptionArgument }
	deleteSubscriptionCommand struct{ subscriptionArgument }
)

func (c *pauseSubscriptionCommand) Run(ctx context.Context) error  { return c.enable(ctx, false) }
func (c *resumeSubscriptionCommand) Run(ctx context.Context) error { return c.enable(ctx, true) }

func (a subscriptionArgument) enable(ctx context.Context, enabled bool) error {
	return a.Server.call(ctx, func(client *grpcapi.Client) error {
		found, err := client.Read(ctx, &pb.ReadRequest{Id: a.ID})
		if err == nil {
			metadata := &pb.Metadata{Description: found.GetMd().GetDescription(), Enabled: enabled}
			_, err = client.UpdateMetadata(ctx, &pb.UpdateMetadataRequest{Id: a.ID, Md: metadata})
		}
		return err
	})
}

func (c *deleteSubscriptionCommand) Run(ctx context.Context) error {
	return c.Server.call(ctx, func(client *grpcapi.Client) error {
		_, err := client.Delete(ctx, &pb.DeleteRequest{Id: c.ID})
		return err
	})
}

type readSubscriptionCommand struct {
	subscriptionArgument
	Limit uint `short:"n" help:"Stop after this many matches." placeholder:"N"`
	JSON  bool `help:"Print each event as a line of JSON."`
}

func (c *readSubscriptionCommand) Run(ctx context.Context) error {
	var printed uint
	err := c.Server.call(ctx, func(client *grpcapi.Client) error {
		return client.Follow(ctx, c.ID, func(event schemas.Event) (bool, error) {
			printed++
			return printed != c.Limit, c.print(event)
		})
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (c *readSubscriptionCommand) print(event schemas.Event) error {
	if c.JSON {
		line, err := protojson.Marshal(event.Proto())
		if err != nil {
			return err
		}
		// The encoder takes out the spaces that protojson varies on purpose.
		return json.NewEncoder(os.Stdout).Encode(json.RawMessage(line))
	}
	text, _ := event.Text()
	attributes := event.Attributes
	columns := []string{
		attributes["time"], cmp.Or(attributes["room"], event.Source), attributes["author"],
		cmp.Or(attributes["title"], text, event.Type), attributes["link"],
	}
	for i := range columns {
		columns[i] = plainLine(columns[i])
	}
	_, err := fmt.Println(strings.Join(columns, "\t"))
	return err
}
