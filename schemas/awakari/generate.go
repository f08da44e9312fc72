// Package awakari holds the .proto files of the gRPC API, each beside its generated code.
//
// Generating needs protoc, protoc-gen-go and protoc-gen-go-grpc on PATH.
package awakari

//go:generate sh -c "cd .. && protoc -I . -I \"$(go list -m -f '{{.Dir}}' github.com/cloudevents/sdk-go/binding/format/protobuf/v2)/pb\" --go_out=paths=source_relative:. --go-grpc_out=paths=source_relative:. awakari/*/*.proto"
