-- What the reconciler keeps, and what lets values into columns whose type a user has changed.

-- Tells this engine's database from another's. A dump keeps it.
CREATE TABLE heptad_installation (id uuid PRIMARY KEY DEFAULT gen_random_uuid());
INSERT INTO heptad_installation DEFAULT VALUES;

-- Every receipt of the lane up to this time is known to be routed.
CREATE TABLE heptad_reconciled (
    lane         integer PRIMARY KEY,
    routed_until timestamptz NOT NULL
);
INSERT INTO heptad_reconciled SELECT id, stored_at - interval '7 days' FROM heptad_lanes;

-- What cannot be repaired. A row is a problem until an operator has seen it.
CREATE TABLE heptad_notices (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    subject text NOT NULL,
    summary text NOT NULL,
    -- How many messages are known to be lost.
    lost    bigint NOT NULL DEFAULT 0
);

CREATE TABLE heptad_destinations (
    name         text COLLATE "C" PRIMARY KEY,
    delivered_at timestamptz NOT NULL
);
INSERT INTO heptad_destinations
SELECT destination, max(changed_at) FROM heptad_deliveries WHERE state = 'delivered' GROUP BY destination;

-- A replay after a restore left the originals open. They must not go out once more.
UPDATE heptad_deliveries copy SET state = 'resent', detail = 'resent as receipt ' || again.id
FROM heptad_receipts again JOIN heptad_deliveries sent ON sent.receipt_id = again.id AND sent.state = 'delivered'
WHERE copy.state = 'queued' AND again.verdict = 'resend' AND again.follows = copy.receipt_id
  AND (sent.destination, sent.part) = (copy.destination, copy.part);
UPDATE heptad_receipts original SET closed_as = 'resent' FROM heptad_receipts again
WHERE again.verdict = 'resend' AND again.follows = original.id AND original.routed AND original.closed_as IS NULL
  AND NOT EXISTS (SELECT FROM heptad_routings WHERE receipt_id = original.id);

-- Changes whenever a column of the table is added or gets another type.
CREATE FUNCTION heptad_stamp(relation pg_class) RETURNS text LANGUAGE sql STABLE
RETURN concat_ws('/', (relation).oid, (relation).relfilenode, (relation).relnatts,
    CASE (relation).relkind WHEN 'p' THEN
        (SELECT sum(atttypid::bigint + atttypmod) FROM pg_attribute WHERE attrelid = (relation).oid) END);

-- The schemas' tables as they were last seen. A restore changes every oid, this table's too.
CREATE TABLE heptad_tables (
    name      text PRIMARY KEY,
    table_oid bigint NOT NULL,
    own_oid   bigint NOT NULL,
    columns   text[] NOT NULL
);

CREATE FUNCTION heptad_note_tables(pattern text) RETURNS void LANGUAGE sql AS $$
    WITH changed AS (
        SELECT relname::text AS name, pg_class.oid::bigint AS table_oid, 'heptad_tables'::regclass::oid::bigint AS own_oid,
               array(SELECT attname::text FROM pg_attribute WHERE attrelid = pg_class.oid AND attnum > 0 ORDER BY attnum) AS columns
        FROM pg_class LEFT JOIN heptad_tables old ON old.name = relname
        WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
          AND relkind IN ('r', 'p') AND relname ~ pattern
          AND (pg_class.oid::bigint, relnatts::int) IS DISTINCT FROM (old.table_oid, cardinality(old.columns))),
    remade AS (
        SELECT name, CASE WHEN old.table_oid <> changed.table_oid THEN 'it' ELSE (
            SELECT 'the column ' || string_agg(was, ', ') FROM unnest(old.columns, changed.columns) pair (was, is_now)
            WHERE was <> is_now AND was = ANY (changed.columns) AND was ~ '^..._(f\d+_c\d+|resultdata)$') END AS what
        FROM changed JOIN heptad_tables old USING (name, own_oid)),
    told AS (
        INSERT INTO heptad_notices (subject, summary)
        SELECT 'table ' || name, what || ' was dropped and made again, so earlier messages may lack their values there'
        FROM remade WHERE what IS NOT NULL)
    INSERT INTO heptad_tables SELECT * FROM changed
    ON CONFLICT (name) DO UPDATE SET (table_oid, own_oid, columns) = (excluded.table_oid, excluded.own_oid, excluded.columns)
$$;

-- An HL7 value as text that means the same in `type`, or NULL. `base` is the type behind a domain, without a length.
CREATE FUNCTION heptad_fitted(value text, type text, base text) RETURNS text LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    given text := value;
    fitted text;
    offset_ constant text := '([+-]\d\d(:?\d\d)?|Z)$';
BEGIN
    IF base ~ '^(date|timestamp)' THEN
        -- Postgres would take 201001 for 1 October 2020, and no day is made up.
        given := CASE
            WHEN value ~ '^\d{4}-\d\d-\d\d' THEN value
            WHEN value !~ '^\d{8}' THEN NULL
            WHEN base = 'timestamp with time zone' THEN hl7_timestamp(value)::text
            ELSE (hl7_timestamp(regexp_replace(value, offset_, ''), 'UTC') AT TIME ZONE 'UTC')::text END;
    END IF;
    EXECUTE format('SELECT $1::%s::text', type) INTO fitted USING given;
    -- A cast rounds and cuts without a word.
    IF base = 'numeric' THEN
        RETURN CASE WHEN fitted::numeric = value::numeric THEN fitted END;
    END IF;
    RETURN CASE WHEN base !~ '^character' OR rtrim(fitted) = rtrim(value) THEN fitted END;
EXCEPTION WHEN data_exception OR check_violation THEN
    RETURN NULL;
END $$;
