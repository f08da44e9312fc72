package grpcapi

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"hubbub/schemas"
	"hubbub/schemas/awakari/readerpb"
	"hubbub/schemas/awakari/subscriptionspb"
	"hubbub/schemas/awakari/writerpb"
	"hubbub/subscriptions"
)

const reconnectDelay = time.Second

// Client calls the API in the name of one owner. Its errors are gRPC statuses.
type Client struct {
	subscriptionspb.ServiceClient
	connection *grpc.ClientConn
}

// Dial prepares a Client. Options follow its own, which are for plain text.
func Dial(address string, owner subscriptions.Owner, options ...grpc.DialOption) (*Client, error) {
	connection, err := grpc.NewClient(address, append([]grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithPerRPCCredentials(claim(owner)),
	}, options...)...)
	if err != nil {
		return nil, err
	}
	return &Client{subscriptionspb.NewServiceClient(connection), connection}, nil
}

// Close ends the connection.
func (c *Client) Close() { _ = c.connection.Close() }

type claim subscriptions.Owner

func (c claim) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{GroupKey: c.Group, UserKey: c.User}, nil
}

func (claim) RequireTransportSecurity() bool { return false }

// Each reads all of the owner's subscriptions, oldest first.
func (c *Client) Each(ctx context.Context, visit func(id string, found *subscriptionspb.ReadResponse)) error {
	for cursor := ""; ; {
		page, err := c.SearchOwn(ctx, &subscriptionspb.SearchOwnRequest{Cursor: cursor})
		if len(page.GetIds()) == 0 {
			return err
		}
		for _, cursor = range page.GetIds() {
			found, err := c.Read(ctx, &subscriptionspb.ReadRequest{Id: cursor})
			if err == nil {
				visit(cursor, found)
			} else if status.Code(err) != codes.NotFound {
				return err
			}
		}
	}
}

// Publish returns when all events are stored.
func (c *Client) Publish(ctx context.Context, events ...schemas.Event) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := writerpb.NewServiceClient(c.connection).SubmitMessages(ctx)
	if err != nil {
		return err
	}
	request := &writerpb.SubmitMessagesRequest{}
	for _, event := range events {
		request.Msgs = append(request.Msgs, event.Proto())
	}
	for len(request.Msgs) > 0 {
		// Recv says why a Send has failed.
		_ = stream.Send(request)
		response, err := stream.Recv()
		if err != nil {
			return err
		}
		request = &writerpb.SubmitMessagesRequest{Msgs: request.Msgs[min(int(response.GetAckCount()), len(request.Msgs)):]}
	}
	return nil
}

// Follow passes a subscription's matches to handle, and acknowledges those that
// it has returned from, until it says that it wants no more or fails. Once the
// server has answered, Follow outlasts outages; an event may then come twice.
func (c *Client) Follow(ctx context.Context, id string, handle func(schemas.Event) (more bool, err error)) error {
	if _, err := c.Read(ctx, &subscriptionspb.ReadRequest{Id: id}); err != nil {
		return err
	}
	for {
		if err := c.follow(ctx, id, handle); status.Code(err) != codes.Unavailable {
			return err
		}
		select {
		case <-time.After(reconnectDelay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Client) follow(ctx context.Context, id string, handle func(schemas.Event) (bool, error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := readerpb.NewServiceClient(c.connection).Read(ctx)
	if err != nil {
		return err
	}
	_ = stream.Send(&readerpb.ReadRequest{Command: &readerpb.ReadRequest_Start{Start: &readerpb.ReadCommandStart{SubId: id}}})
	for more := true; more; {
		response, err := stream.Recv()
		if err != nil {
			return err
		}
		ack := &readerpb.ReadCommandAck{}
		for ; more && int(ack.Count) < len(response.GetMsgs()); ack.Count++ {
			event, err := schemas.EventFromProto(response.GetMsgs()[ack.Count])
			if err == nil {
				more, err = handle(event)
			}
			if err != nil {
				return err
			}
		}
		_ = stream.Send(&readerpb.ReadRequest{Command: &readerpb.ReadRequest_Ack{Ack: ack}})
	}
	// The server ends the stream once it has stored the last acknowledgement.
	for err = stream.CloseSend(); err == nil; {
		_, err = stream.Recv()
	}
	if errors.Is(err, io.EOF) || status.Code(err) == codes.Unavailable {
		return nil
	}
	return err
}
