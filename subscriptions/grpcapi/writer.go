package grpcapi

import (
	"errors"
	"fmt"
	"io"

	"hubbub/schemas"
	"hubbub/schemas/awakari/writerpb"
)

const maxEventsPerRequest = 10_000

type writerServer struct {
	writerpb.UnimplementedServiceServer
	Config
}

func (s writerServer) SubmitMessages(stream writerpb.Service_SubmitMessagesServer) error {
	if _, err := s.Caller(stream.Context()); err != nil {
		return statusOf(err)
	}
	for {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		events, err := eventsOf(request)
		if err != nil {
			return statusOf(err)
		}
		stored, err := s.Service.Publish(stream.Context(), events...)
		if stored == 0 && err != nil {
			return statusOf(err)
		}
		if err := stream.Send(&writerpb.SubmitMessagesResponse{AckCount: uint32(stored)}); err != nil {
			return err
		}
	}
}

func eventsOf(request *writerpb.SubmitMessagesRequest) ([]schemas.Event, error) {
	if count := len(request.GetMsgs()); count > maxEventsPerRequest {
		return nil, invalidField("msgs", fmt.Sprintf("has %d events; the limit is %d", count, maxEventsPerRequest))
	}
	events := make([]schemas.Event, len(request.GetMsgs()))
	for i, message := range request.GetMsgs() {
		var err error
		events[i], err = schemas.EventFromProto(message)
		if invalid, ok := errors.AsType[*schemas.EventError](err); ok {
			return nil, invalidField(fmt.Sprintf("msgs[%d].%s", i, invalid.Field), invalid.Problem)
		}
	}
	return events, nil
}
