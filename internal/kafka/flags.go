package kafka

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"hubbub/internal/certs"
	"hubbub/internal/reload"
	"hubbub/internal/topics"
)

// Flags say how to reach a Hubbub's Kafka.
type Flags struct {
	Brokers       []string `help:"Kafka brokers. Without them: the embedded broker of a local hubbub run." placeholder:"HOST:PORT"`
	TopicPrefix   string   `help:"Start of every topic and group name." default:"hubbub"`
	MessagesTopic string   `help:"Topic of chat messages (default: PREFIX.messages)." placeholder:"TOPIC"`

	TLS          bool   `name:"kafka-tls" help:"Use TLS, and trust the system's CAs. Each of the next three implies it."`
	CA           string `name:"kafka-ca" help:"PEM certificates that verify the brokers." placeholder:"FILE"`
	Cert         string `name:"kafka-cert" help:"PEM client certificate." placeholder:"FILE"`
	Key          string `name:"kafka-key" help:"Its key." placeholder:"FILE"`
	SASL         string `name:"kafka-sasl" help:"Log in by scram-sha-512, scram-sha-256 or plain." placeholder:"MECHANISM"`
	User         string `name:"kafka-user" help:"The SASL user." placeholder:"NAME"`
	Password     string `name:"kafka-password" help:"Its password. Use the variable, which other users cannot see." placeholder:"SECRET"`
	PasswordFile string `name:"kafka-password-file" help:"A file that holds the password." placeholder:"FILE"`
}

// Kafka's own limit is 249; the rest is room for our suffixes.
var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,200}$`)

// Cluster describes the cluster without dialling it.
func (f Flags) Cluster() (_ *Cluster, err error) {
	cluster := &Cluster{Brokers: f.Brokers, Topics: topics.WithPrefix(f.TopicPrefix), saslUser: f.User}
	if f.MessagesTopic != "" {
		cluster.Topics.Messages = f.MessagesTopic
	}
	for _, name := range []string{f.TopicPrefix, cluster.Topics.Messages} {
		if !topicName.MatchString(name) {
			return nil, fmt.Errorf("%q cannot name a topic: use 1 to 200 ASCII letters, digits, '.', '_' and '-'", name)
		}
	}
	if files := (certs.Files{CA: f.CA, Cert: f.Cert, Key: f.Key, FlagPrefix: "--kafka-"}); f.TLS || files.Given() {
		if cluster.tls, err = files.Client(); err != nil {
			return nil, err
		}
	}
	if cluster.sasl, err = f.mechanism(); err != nil {
		return nil, err
	}
	if len(f.Brokers) == 0 {
		if cluster.tls != nil || cluster.sasl != nil {
			return nil, errors.New("the embedded broker has neither TLS nor SASL; name your cluster with --brokers")
		}
		cluster.Brokers = []string{DefaultAddress}
	}
	return cluster, nil
}

func (f Flags) mechanism() (sasl.Mechanism, error) {
	hasPassword := f.Password != "" || f.PasswordFile != ""
	if f.SASL == "" && f.User == "" && !hasPassword {
		return nil, nil
	}
	if f.SASL == "" || f.User == "" || !hasPassword {
		return nil, errors.New("--kafka-sasl, --kafka-user and a password go together")
	}
	password, err := reload.Secret("--kafka-password", f.Password, f.PasswordFile)
	if err != nil {
		return nil, err
	}
	scramAuth := func(context.Context) (scram.Auth, error) { return scram.Auth{User: f.User, Pass: password()}, nil }
	switch strings.ToLower(f.SASL) {
	case "scram-sha-512":
		return scram.Sha512(scramAuth), nil
	case "scram-sha-256":
		return scram.Sha256(scramAuth), nil
	case "plain":
		return plain.Plain(func(context.Context) (plain.Auth, error) { return plain.Auth{User: f.User, Pass: password()}, nil }), nil
	default:
		return nil, fmt.Errorf("--kafka-sasl %q is not known: use scram-sha-512, scram-sha-256 or plain", f.SASL)
	}
}

// Connect describes the cluster, and makes sure that it answers and allows what is needed.
func (f Flags) Connect(ctx context.Context, needs func(topics.Names) []topics.ACL) (*Cluster, error) {
	cluster, err := f.Cluster()
	if err != nil {
		return nil, err
	}
	cluster.Embedded, err = cluster.Probe(ctx)
	if err != nil && len(f.Brokers) == 0 {
		err = fmt.Errorf("%w; start hubbub run, or name your cluster with --brokers", err)
	}
	if err != nil {
		return nil, err
	}
	return cluster, cluster.CheckACLs(ctx, needs(cluster.Topics))
}
