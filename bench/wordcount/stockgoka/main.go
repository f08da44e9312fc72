// Command stockgoka is the benchmark's word count on goka as it comes: on sarama, at least once.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/IBM/sarama"
	"github.com/lovoo/goka"
	"github.com/lovoo/goka/storage"
	"golang.org/x/sync/errgroup"

	"hubbub/schemas"
	"hubbub/stream"
	"hubbub/text"
)

var (
	broker      = flag.String("broker", "", "address of Kafka")
	registryURL = flag.String("registry", "", "address of the schema registry")
	input       = flag.String("input", "", "topic of the messages")
	prefix      = flag.String("prefix", "", "start of the names of topics and groups")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	config := goka.DefaultConfig()
	config.Version = sarama.V3_6_0_0
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Producer.Compression = sarama.CompressionSnappy
	goka.ReplaceGlobalConfig(config)

	graphs, err := defineGraphs()
	if err != nil {
		return err
	}
	running, ctx := errgroup.WithContext(context.Background())
	for _, graph := range graphs {
		// State in memory is its faster setting.
		processor, err := goka.NewProcessor([]string{*broker}, graph, goka.WithStorageBuilder(storage.MemoryBuilder()))
		if err != nil {
			return err
		}
		running.Go(func() error { return processor.Run(ctx) })
		defer processor.Stop()
		if err := processor.WaitForReadyContext(ctx); err != nil {
			return err
		}
	}
	fmt.Println("RUNNING")
	return running.Wait()
}

// defineGraphs lists the graphs downstream first, so that work begins when the last has started.
func defineGraphs() ([]*goka.GroupGraph, error) {
	tokenizer, err := text.New(text.Config{Tokenizer: "simple"})
	if err != nil {
		return nil, err
	}
	registry := schemas.NewRegistry(*registryURL)
	messages := stream.Topic[[]byte]{Name: *input, Codec: stream.Bytes()}
	texts := stream.Topic[string]{Name: *prefix + ".text", Codec: stream.String()}
	words := stream.Topic[string]{Name: *prefix + ".split", Codec: stream.String()}
	counts := stream.Table[int64]{Codec: stream.Int64()}

	return []*goka.GroupGraph{
		goka.DefineGroup(goka.Group(*prefix+".count"), counts.Persist(), words.Input(func(ctx goka.Context, _ string) {
			count, _ := counts.Get(ctx)
			counts.Set(ctx, count+1)
		})),
		goka.DefineGroup(goka.Group(*prefix+".split"), words.Output(), texts.Input(func(ctx goka.Context, sanitized string) {
			tokenizer.Words(sanitized, func(word string) { words.Emit(ctx, word, "1") })
		})),
		goka.DefineGroup(goka.Group(*prefix+".sanitize"), texts.Output(), messages.Input(func(ctx goka.Context, value []byte) {
			message, err := registry.Decode(ctx.Context(), value)
			if err != nil {
				ctx.Fail(err)
			}
			texts.Emit(ctx, ctx.Key(), tokenizer.Sanitize(message.Text))
		})),
	}, nil
}
