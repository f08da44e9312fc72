CREATE INDEX {table}_pending  ON {table} (seq) WHERE state = 'pending';
CREATE INDEX {table}_blocking ON {table} (aggregatetype, aggregateid, seq) WHERE state IN ('held', 'waiting', 'parked', 'dropping');
CREATE INDEX {table}_parked   ON {table} (seq) WHERE state = 'parked';
CREATE INDEX {table}_due      ON {table} (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX {table}_finished ON {table} (finished_at) WHERE finished_at IS NOT NULL;
