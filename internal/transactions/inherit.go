package transactions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	ongoing = "Ongoing"
	// A new cluster elects its coordinators when one is first asked for.
	electionTime = 10 * time.Second
)

// TakeOver ends the transaction that the last holder of the producer's id left
// open, and fences that holder. It must come before any other use of the producer.
func (s Seals) TakeOver(ctx context.Context, producer *kgo.Client) error {
	if s.InUse() {
		open, err := describeOpen(ctx, producer, idOf(producer))
		for deadline := time.Now().Add(electionTime); errors.Is(err, kerr.CoordinatorNotAvailable) && time.Now().Before(deadline); {
			time.Sleep(50 * time.Millisecond)
			open, err = describeOpen(ctx, producer, idOf(producer))
		}
		for _, transaction := range open {
			if s.isSealed(transaction) {
				err = s.end(ctx, producer, transaction)
			}
		}
		if err != nil {
			return err
		}
	}
	// This aborts whatever is still open.
	_, _, err := producer.ProducerID(ctx)
	return err
}

// EndOrphans ends the open transactions whose ids have the prefix, except those that owners
// names. It calls owners last, so a producer that is named before it begins is never disturbed.
func (s Seals) EndOrphans(ctx context.Context, client *kgo.Client, prefix string, owners func() ([]string, error)) error {
	// While one broker is out of reach, the transactions of the others can still be ended.
	listed, listErr := kadm.NewClient(client).ListTransactions(ctx, nil, []string{ongoing})
	ids := slices.DeleteFunc(listed.TransactionalIDs(), func(id string) bool { return !strings.HasPrefix(id, prefix) })
	if len(ids) == 0 {
		return listErr
	}
	open, describeErr := describeOpen(ctx, client, ids...)
	owned, err := owners()
	if err != nil {
		return err
	}
	for _, transaction := range open {
		if !slices.Contains(owned, transaction.TxnID) {
			err = errors.Join(err, s.end(ctx, client, transaction))
		}
	}
	return cmp.Or(err, describeErr, listErr)
}

// describeOpen gives what it could learn, also with an error.
func describeOpen(ctx context.Context, client *kgo.Client, ids ...string) (open []kadm.DescribedTransaction, err error) {
	described, err := kadm.NewClient(client).DescribeTransactions(ctx, ids...)
	for _, transaction := range described {
		if transaction.State == ongoing {
			open = append(open, transaction)
		} else if !errors.Is(transaction.Err, kerr.TransactionalIDNotFound) {
			err = cmp.Or(err, transaction.Err)
		}
	}
	if err != nil {
		err = fmt.Errorf("describing the transactions of %v: %w", ids, err)
	}
	return open, err
}

func (s Seals) isSealed(transaction kadm.DescribedTransaction) bool {
	return transaction.Topics.Lookup(s.topic, 0)
}

// end commits a sealed transaction, and aborts any other. The epoch names just this one.
func (s Seals) end(ctx context.Context, client *kgo.Client, transaction kadm.DescribedTransaction) error {
	request := kmsg.NewPtrEndTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = transaction.TxnID, transaction.ProducerID, transaction.ProducerEpoch
	request.Commit = s.isSealed(transaction)
	err := WhileBusy(ctx, func() error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	endedMeanwhile := errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidTxnState)
	if err != nil && !endedMeanwhile {
		return fmt.Errorf("ending the transaction of %s: %w", transaction.TxnID, err)
	}
	return nil
}
