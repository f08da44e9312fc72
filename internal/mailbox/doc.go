// Package mailbox is the table behind both the outbox and the inbox, on
// PostgreSQL or SQLite. A row is in one of these states:
//
//	pending    to be delivered
//	held       behind an earlier row of its aggregate that is held, waiting, parked or dropping
//	waiting    pending again at due_at
//	parked     it can never succeed, and waits for an operator
//	dropping   discarded by an operator; what it holds back is not released yet
//	done, discarded   finished, and kept until retention ends
//
// Only the one Leader makes rows pending again, and only between passes. That
// is what keeps an aggregate's rows in order while operators retry and discard.
package mailbox
