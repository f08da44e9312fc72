CREATE TABLE {table} (
    id            text        NOT NULL,
    source        text        NOT NULL,
    aggregatetype text        NOT NULL,
    aggregateid   text        NOT NULL,
    type          text        NOT NULL,
    payload       bytea,
    attributes    text,
    seq           bigint      GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    size          integer     GENERATED ALWAYS AS
        (coalesce(octet_length(payload), 0) + coalesce(octet_length(attributes), 0)) STORED,
    created_at    timestamptz NOT NULL DEFAULT clock_timestamp(),
    state         text        NOT NULL DEFAULT 'pending',
    attempts      integer     NOT NULL DEFAULT 0,
    error         text,
    due_at        timestamptz,
    finished_at   timestamptz,
    UNIQUE (source, id)
);
