package main

import (
	"crypto/tls"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"hubbub/internal/certs"
	"hubbub/internal/testkit"
	"hubbub/schemas/awakari/readerpb"
	"hubbub/schemas/awakari/subscriptionspb"
	"hubbub/schemas/awakari/writerpb"
	"hubbub/subscriptions/grpcapi"
)

func TestEachRPCWantsItsRight(t *testing.T) {
	t.Parallel()
	tokens := tokensFile(t)
	h := testkit.StartHubbub(t, "--tokens-file", tokens)
	connection, err := grpc.NewClient(h.GRPCAddress, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer connection.Close()
	open := func(method string, pairs ...string) grpc.ClientStream {
		ctx := metadata.AppendToOutgoingContext(t.Context(), append(pairs, grpcapi.GroupKey, "default", grpcapi.UserKey, "subscribe")...)
		stream, err := connection.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
		require.NoError(t, err)
		return stream
	}
	call := func(method string, pairs ...string) codes.Code {
		stream := open(method, pairs...)
		_, _ = stream.SendMsg(&emptypb.Empty{}), stream.CloseSend()
		return status.Code(stream.RecvMsg(&emptypb.Empty{}))
	}
	for service, right := range map[*grpc.ServiceDesc]string{
		&subscriptionspb.Service_ServiceDesc: "subscribe", &readerpb.Service_ServiceDesc: "subscribe", &writerpb.Service_ServiceDesc: "publish",
	} {
		var methods []string
		for _, method := range service.Methods {
			methods = append(methods, method.MethodName)
		}
		for _, stream := range service.Streams {
			methods = append(methods, stream.StreamName)
		}
		for _, method := range methods {
			method = "/" + service.ServiceName + "/" + method
			assert.Equal(t, codes.Unauthenticated, call(method), method)
			assert.Equal(t, codes.Unauthenticated, call(method, bearerOf("nobody")...), method)
			assert.Equal(t, codes.PermissionDenied, call(method, bearerOf("moderate")...), method)
			assert.NotContains(t, []codes.Code{codes.Unauthenticated, codes.PermissionDenied}, call(method, bearerOf(right)...), method)
		}
	}
	assert.Equal(t, codes.OK, call(grpc_health_v1.Health_Check_FullMethodName))

	stream := open(writerpb.Service_SubmitMessages_FullMethodName, bearerOf("publish")...)
	exchange := func() string {
		if err := stream.SendMsg(&emptypb.Empty{}); err != io.EOF { //nolint:errorlint // gRPC returns it bare
			require.NoError(t, err)
		}
		return status.Code(stream.RecvMsg(&emptypb.Empty{})).String()
	}
	require.Equal(t, "OK", exchange())
	require.NoError(t, os.WriteFile(tokens, nil, 0o600))
	testkit.AwaitText(t, exchange, "Unauthenticated")
}

func TestASubscriberIsWhoTheTokenOrCertificateSays(t *testing.T) {
	t.Parallel()
	ca, foreign := testkit.NewCA(t, "ours"), testkit.NewCA(t, "foreign")
	server := ca.Issue(t, "server")
	h := testkit.NewHubbub(t, "--tokens-file", tokensFile(t), "--tls-cert", server.CertFile, "--tls-key", server.KeyFile, "--grpc-client-ca", ca.CertFile)
	h.Trust(ca)
	h.Start()
	h.WaitReady()
	as := func(identity []string, args ...string) []string {
		return slices.Concat(args, identity, []string{"--grpc", h.GRPCAddress, "--ca", ca.CertFile, "--user", "subscribe"})
	}
	showing := func(i *testkit.Identity) []string { return []string{"--cert", i.CertFile, "--key", i.KeyFile} }
	byToken, other := []string{"--token", tokenFor("subscribe")}, showing(ca.Issue(t, "other"))

	id := strings.TrimSpace(testkit.Output(t, as(byToken, "subscribe", "tea")...))
	assert.Contains(t, testkit.Output(t, as(showing(ca.Issue(t, "subscribe")), "subscriptions")...), id)
	assert.NotContains(t, testkit.Output(t, as(other, "subscriptions")...), id)
	assert.Contains(t, testkit.Failure(t, as(other, "subscriptions", "delete", id)...), "no such subscription")
	assert.Contains(t, testkit.Failure(t, as(nil, "subscriptions")...), "set HUBBUB_TOKEN")
	assert.NotContains(t, testkit.Failure(t, as(showing(foreign.Issue(t, "subscribe")), "subscriptions")...), id)
	assert.Contains(t, testkit.Failure(t, "top", "--url", h.URL, "--ca", foreign.CertFile), "from no CA in "+foreign.CertFile)
	assert.Equal(t, "ready\n", testkit.Output(t, "ready", "--url", h.URL, "--ca", ca.CertFile))

	t.Run("a renewed certificate is served without a restart", func(t *testing.T) {
		client, err := certs.Files{CA: ca.CertFile}.Client()
		require.NoError(t, err)
		renewed := ca.Issue(t, "renewed")
		require.NoError(t, os.WriteFile(server.CertFile, renewed.Cert, 0o600))
		require.NoError(t, os.WriteFile(server.KeyFile, renewed.Key, 0o600))
		for _, address := range []string{strings.TrimPrefix(h.URL, "https://"), h.GRPCAddress} {
			testkit.AwaitText(t, func() string {
				conn, err := client.Dial(t.Context(), "tcp", address)
				require.NoError(t, err)
				defer conn.Close()
				return conn.(*tls.Conn).ConnectionState().PeerCertificates[0].Subject.CommonName
			}, "renewed")
		}
	})
}
