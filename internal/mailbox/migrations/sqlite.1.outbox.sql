CREATE TABLE {table} (
    id            TEXT    NOT NULL UNIQUE DEFAULT (lower(hex(randomblob(16)))),
    aggregatetype TEXT    NOT NULL,
    aggregateid   TEXT    NOT NULL,
    type          TEXT    NOT NULL,
    payload       TEXT    CHECK (payload IS NULL OR json_valid(CAST(payload AS TEXT))),
    attributes    TEXT,
    seq           INTEGER PRIMARY KEY AUTOINCREMENT,
    size          INTEGER GENERATED ALWAYS AS
        (coalesce(length(CAST(payload AS BLOB)), 0) + coalesce(length(CAST(attributes AS BLOB)), 0)) STORED,
    created_at    TEXT    NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    state         TEXT    NOT NULL DEFAULT 'pending',
    attempts      INTEGER NOT NULL DEFAULT 0,
    error         TEXT,
    due_at        TEXT,
    finished_at   TEXT
);
