CREATE TABLE {table}_state (
    version      integer NOT NULL,
    kind         text    NOT NULL,
    identity     text    NOT NULL DEFAULT gen_random_uuid(),
    batch        bigint  NOT NULL DEFAULT 0,
    term         bigint  NOT NULL DEFAULT 0,
    leased_until timestamptz,
    one_row      boolean PRIMARY KEY DEFAULT true CHECK (one_row)
);

CREATE TABLE {table}_archive (LIKE {table}, PRIMARY KEY (seq));

-- A queue's indexes fill with dead entries long before the default fifth of the table has changed.
ALTER TABLE {table} SET (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 50000);

CREATE FUNCTION {table}_notify() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('{table}', '');
    RETURN NULL;
END $$;

CREATE TRIGGER {table}_notify AFTER INSERT ON {table} FOR EACH STATEMENT EXECUTE FUNCTION {table}_notify();
