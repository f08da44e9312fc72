CREATE TABLE {table} (
    id            uuid         NOT NULL UNIQUE DEFAULT gen_random_uuid(),
    aggregatetype varchar(255) NOT NULL,
    aggregateid   varchar(255) NOT NULL,
    type          varchar(255) NOT NULL,
    payload       jsonb,
    attributes    jsonb,
    seq           bigint       GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    size          integer      GENERATED ALWAYS AS
        (coalesce(octet_length(payload::text), 0) + coalesce(octet_length(attributes::text), 0)) STORED,
    created_at    timestamptz  NOT NULL DEFAULT clock_timestamp(),
    state         text         NOT NULL DEFAULT 'pending',
    attempts      integer      NOT NULL DEFAULT 0,
    error         text,
    due_at        timestamptz,
    finished_at   timestamptz
);
