CREATE TABLE {table} (
    id            TEXT    NOT NULL,
    source        TEXT    NOT NULL,
    aggregatetype TEXT    NOT NULL,
    aggregateid   TEXT    NOT NULL,
    type          TEXT    NOT NULL,
    payload       BLOB,
    attributes    TEXT,
    seq           INTEGER PRIMARY KEY AUTOINCREMENT,
    size          INTEGER GENERATED ALWAYS AS
        (coalesce(length(payload), 0) + coalesce(length(CAST(attributes AS BLOB)), 0)) STORED,
    created_at    TEXT    NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    state         TEXT    NOT NULL DEFAULT 'pending',
    attempts      INTEGER NOT NULL DEFAULT 0,
    error         TEXT,
    due_at        TEXT,
    finished_at   TEXT,
    UNIQUE (source, id)
);
