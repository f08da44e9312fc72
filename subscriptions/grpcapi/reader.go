package grpcapi

import (
	"cmp"
	"context"
	"errors"
	"io"

	"hubbub/schemas/awakari/readerpb"
	"hubbub/subscriptions"
)

const (
	defaultBatchSize = 100
	maxBatchSize     = 1000
)

type readerServer struct {
	readerpb.UnimplementedServiceServer
	Config
}

func (s readerServer) Read(stream readerpb.Service_ReadServer) error {
	if err := s.read(stream); !errors.Is(err, io.EOF) {
		return statusOf(err)
	}
	return nil
}

// read sends a batch, waits for its acknowledgement, and so on. A client that closes
// its side right after start, as grpcurl -d does, still gets one batch.
func (s readerServer) read(stream readerpb.Service_ReadServer) error {
	ctx := stream.Context()
	owner, err := s.owner(ctx)
	if err != nil {
		return err
	}
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	start := request.GetStart()
	if start == nil {
		return invalidField("start", "must be the first request")
	}
	reader, err := s.Service.Read(ctx, owner, start.GetSubId())
	if err != nil {
		return err
	}
	defer reader.Close()

	batchSize := int(min(cmp.Or(start.GetBatchSize(), defaultBatchSize), maxBatchSize))
	requests, open := receive(stream)
	for wait := ctx; ; wait = open {
		matches, err := reader.Next(wait, batchSize)
		if err != nil {
			return cmp.Or(context.Cause(wait), err)
		}
		if err := stream.Send(responseOf(matches)); err != nil {
			return err
		}
		request, ok := <-requests
		if !ok {
			return context.Cause(open)
		}
		if request.GetAck() == nil {
			return invalidField("ack", "is the only request that may follow start")
		}
		// The client may hang up as soon as it has sent this.
		if err := reader.Ack(context.WithoutCancel(ctx), int(request.GetAck().GetCount())); err != nil {
			return within("ack", err)
		}
	}
}

// receive passes requests on until there are no more; open then ends with the cause.
// Its goroutine ends with the stream, which is only after the handler has returned.
func receive(stream readerpb.Service_ReadServer) (_ <-chan *readerpb.ReadRequest, open context.Context) {
	requests := make(chan *readerpb.ReadRequest)
	open, end := context.WithCancelCause(stream.Context())
	go func() {
		defer close(requests)
		for {
			request, err := stream.Recv()
			if err != nil {
				end(err)
				return
			}
			select {
			case requests <- request:
			case <-open.Done():
				return
			}
		}
	}()
	return requests, open
}

func responseOf(matches []subscriptions.Match) *readerpb.ReadResponse {
	response := &readerpb.ReadResponse{}
	for _, match := range matches {
		response.Msgs = append(response.Msgs, match.Event.Proto())
	}
	return response
}
