CREATE TABLE {table}_state (
    version      INTEGER NOT NULL,
    kind         TEXT    NOT NULL,
    identity     TEXT    NOT NULL DEFAULT (lower(hex(randomblob(16)))),
    batch        INTEGER NOT NULL DEFAULT 0,
    term         INTEGER NOT NULL DEFAULT 0,
    leased_until TEXT,
    one_row      INTEGER PRIMARY KEY CHECK (one_row = 1)
);

CREATE TABLE {table}_archive AS SELECT * FROM {table};
