package access

import (
	"context"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"hubbub/schemas/awakari/readerpb"
	"hubbub/schemas/awakari/subscriptionspb"
	"hubbub/schemas/awakari/writerpb"
)

// serviceRights says what each gRPC service needs. One that is not listed needs Admin.
var serviceRights = map[string]Rights{
	subscriptionspb.Service_ServiceDesc.ServiceName: Subscribe,
	readerpb.Service_ServiceDesc.ServiceName:        Subscribe,
	writerpb.Service_ServiceDesc.ServiceName:        Publish,

	"grpc.health.v1.Health":                    Public,
	"grpc.reflection.v1.ServerReflection":      Public,
	"grpc.reflection.v1alpha.ServerReflection": Public,
}

// Identify gives a call's token holder or, if it has no token, the subject of its
// verified certificate. t may be nil, for a server that knows certificates only.
func (t *Tokens) Identify(ctx context.Context) (Caller, error) {
	if headers := metadata.ValueFromIncomingContext(ctx, "authorization"); len(headers) > 0 {
		if t != nil {
			if caller, known := t.authorized(headers[0]); known {
				return caller, nil
			}
		}
		return Caller{}, status.Error(codes.Unauthenticated, missingToken(true, Subscribe))
	}
	if from, ok := peer.FromContext(ctx); ok {
		if secured, ok := from.AuthInfo.(credentials.TLSInfo); ok && len(secured.State.VerifiedChains) > 0 {
			if name := secured.State.VerifiedChains[0][0].Subject.CommonName; name != "" {
				return Caller{name, Subscribe | Publish}, nil
			}
		}
	}
	return Caller{}, status.Error(codes.Unauthenticated, `send the metadata "authorization: Bearer TOKEN", or a client certificate with a common name`)
}

// admit is asked again for each message, so that a revoked token also ends its open streams.
func (t *Tokens) admit(ctx context.Context, method string) error {
	service, _, _ := strings.Cut(strings.TrimPrefix(method, "/"), "/")
	right, listed := serviceRights[service]
	if !listed {
		right = Admin
	}
	if right == Public {
		return nil
	}
	caller, err := t.Identify(ctx)
	if err == nil && !caller.Rights.has(right) {
		err = status.Error(codes.PermissionDenied, caller.lacks(right))
	}
	return err
}

// Interceptors refuse the calls that lack their right.
func (t *Tokens) Interceptors() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.ChainUnaryInterceptor(func(ctx context.Context, request any, call *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			if err := t.admit(ctx, call.FullMethod); err != nil {
				return nil, err
			}
			return handle(ctx, request)
		}),
		grpc.ChainStreamInterceptor(func(server any, stream grpc.ServerStream, call *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			admit := func() error { return t.admit(stream.Context(), call.FullMethod) }
			if err := admit(); err != nil {
				return err
			}
			return handle(server, guardedStream{stream, admit})
		}),
	}
}

type guardedStream struct {
	grpc.ServerStream
	admit func() error
}

func (s guardedStream) SendMsg(message any) error {
	if err := s.admit(); err != nil {
		return err
	}
	return s.ServerStream.SendMsg(message)
}

func (s guardedStream) RecvMsg(message any) error {
	if err := s.ServerStream.RecvMsg(message); err != nil {
		return err
	}
	return s.admit()
}
