package mailbox

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// dialect holds what the two databases spell differently. Statements name these
// parts in braces, with their argument after a colon: {after:$1}.
type dialect struct {
	name   string
	macros map[string]string
}

var postgres = &dialect{name: "postgres", macros: map[string]string{
	"now":    "statement_timestamp()",
	"after":  "(statement_timestamp() + make_interval(secs => ARG))",
	"millis": "CAST(floor(date_part('epoch', ARG) * 1000) AS bigint)",
	"among":  "= ANY (CAST(translate(ARG, '[]', '{}') AS bigint[]))",
	// to_regclass would answer from a cache that misses what was created while we waited for a lock.
	"exists": `SELECT count(*) FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
		WHERE relname = ARG AND nspname = ANY (current_schemas(false))`,
	"index": "",
}}

var sqlite = &dialect{name: "sqlite", macros: map[string]string{
	"now":    "strftime('%Y-%m-%dT%H:%M:%fZ')",
	"after":  "strftime('%Y-%m-%dT%H:%M:%fZ', julianday() + ARG / 86400.0)",
	"millis": "CAST(round((julianday(ARG) - 2440587.5) * 86400000) AS INTEGER)",
	"among":  "IN (SELECT value FROM json_each(ARG))",
	"exists": "SELECT count(*) FROM sqlite_master WHERE name = ARG",
	// Left alone, SQLite walks the primary key, through all finished rows.
	"index": "INDEXED BY {table}_ARG",
}}

// A queue's statistics are always stale, and a plan made for the empty table
// would scan the million rows that it holds a minute later. Our commits must
// also be durable, whatever the server's default: Kafka and clients rely on them.
const postgresSettings = `SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
	set_config('enable_sort', 'off', true), set_config('jit', 'off', true),
	set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)`

func detectDialect(ctx context.Context, db *sql.DB) (*dialect, error) {
	if err := db.PingContext(ctx); err != nil {
		return nil, fmt.Errorf("cannot reach the database: %w", err)
	}
	var version string
	err := db.QueryRowContext(ctx, "SELECT current_setting('server_version_num')").Scan(&version)
	if err == nil {
		return postgres, nil
	}
	if db.QueryRowContext(ctx, "SELECT sqlite_version()").Scan(&version) == nil {
		return sqlite, nil
	}
	return nil, fmt.Errorf("the database answers neither as PostgreSQL nor as SQLite: %w", err)
}

var macro = regexp.MustCompile(`\{(now|after|millis|among|exists|index)(?::([^}]*))?\}`)

// SQL fills in a statement's table name and macros.
func (t *Table) SQL(statement string) string {
	if known, ok := t.statements.Load(statement); ok {
		return known.(string)
	}
	expanded := macro.ReplaceAllStringFunc(statement, func(use string) string {
		parts := macro.FindStringSubmatch(use)
		return strings.ReplaceAll(t.dialect.macros[parts[1]], "ARG", parts[2])
	})
	source := "''"
	if t.kind == Inbox {
		source = "source"
	}
	expanded = strings.NewReplacer("{table}", t.name, "{source}", source,
		"{blocking}", "state IN ('held', 'waiting', 'parked', 'dropping')").Replace(expanded)
	t.statements.Store(statement, expanded)
	return expanded
}

// list is the argument of {among}: text, which every driver can send.
func list(seqs []int64) string {
	if len(seqs) == 0 {
		return "[]"
	}
	text, _ := json.Marshal(seqs)
	return string(text)
}
