-- The engine's own tables, shared by all schemas. Each schema's tables are made by src/tables.

-- The engine counts time in microseconds since 1970.
CREATE FUNCTION heptad_time(micros bigint) RETURNS timestamptz LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (timestamp 'epoch' + micros * interval '1 microsecond') AT TIME ZONE 'UTC';
CREATE FUNCTION heptad_micros(moment timestamptz) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN extract(epoch FROM moment - timestamptz 'epoch') * 1000000;

CREATE TABLE heptad_schemas (
    prefix text PRIMARY KEY
);

CREATE TABLE heptad_lanes (
    id        integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key       text NOT NULL UNIQUE,
    serial    bigint NOT NULL DEFAULT 0,
    stored_at timestamptz NOT NULL DEFAULT 'epoch'
);

-- One row for each acceptance. Its primary key is what keeps a receipt from loading twice.
CREATE TABLE heptad_receipts (
    id               uuid PRIMARY KEY,
    serial           bigint NOT NULL,
    stored_at        timestamptz NOT NULL,
    accepted_at      timestamptz NOT NULL,
    lane             integer NOT NULL,
    size             integer NOT NULL,
    -- Together with `header`, these two say where the bytes are when `body` is NULL.
    revision         integer,
    message_id       uuid,
    follows          uuid,
    only_part        integer,
    only_destination text,
    -- Whether it is handed to the router.
    routed           boolean NOT NULL,
    -- new, repeat, revised, other_patient, held, resend, rejected or parked.
    verdict          text NOT NULL,
    -- resent or discarded, once someone has dealt with a rejected or parked receipt.
    closed_as        text,
    reason           text,
    source           text NOT NULL,
    origin           text NOT NULL,
    schema           text NOT NULL,
    message_type     text,
    control_id       text COLLATE "C",
    patient_id       text,
    patient_name     text,
    -- Hashes of every patient id, and of each word of every name.
    terms            bigint[],
    charset          text NOT NULL,
    -- This receipt's own MSH, since repeats of one revision may differ in MSH-7.
    header           bytea,
    body             bytea
);
CREATE INDEX heptad_receipts_by_time ON heptad_receipts (stored_at);
CREATE INDEX heptad_receipts_by_lane ON heptad_receipts (lane, stored_at);
CREATE INDEX heptad_receipts_by_message ON heptad_receipts (message_id);
CREATE INDEX heptad_receipts_by_control_id ON heptad_receipts (lower(control_id));
CREATE INDEX heptad_receipts_by_term ON heptad_receipts USING gin (terms);
CREATE INDEX heptad_receipts_troubled ON heptad_receipts (verdict, stored_at)
    WHERE verdict IN ('rejected', 'parked', 'other_patient');

CREATE TABLE heptad_routings (
    receipt_id    uuid PRIMARY KEY,
    routed_at     timestamptz NOT NULL,
    bin           text,
    rules_version text NOT NULL
);

-- A state never gives way to an earlier one.
CREATE TYPE heptad_delivery_state AS ENUM ('queued', 'parked', 'discarded', 'resent', 'delivered');

CREATE TABLE heptad_deliveries (
    receipt_id  uuid,
    changed_at  timestamptz NOT NULL,
    part        integer,
    state       heptad_delivery_state NOT NULL,
    destination text COLLATE "C",
    link        text NOT NULL,
    queue       text NOT NULL,
    detail      text,
    reply       bytea,
    -- The rest is the router's: the copy's number, or -1 when its transform failed, and its bytes when
    -- a transform changed them.
    number      integer,
    charset     text,
    body        bytea,
    PRIMARY KEY (receipt_id, destination, part)
);
CREATE INDEX heptad_deliveries_open ON heptad_deliveries (state, link, queue) WHERE state <= 'parked';

-- Every step of a delivery but its success, which heptad_deliveries holds.
CREATE TABLE heptad_tries (
    receipt_id  uuid,
    happened_at timestamptz,
    part        integer,
    state       heptad_delivery_state NOT NULL,
    destination text COLLATE "C",
    detail      text,
    reply       bytea,
    PRIMARY KEY (receipt_id, destination, part, happened_at)
);

CREATE VIEW heptad_journal AS
SELECT receipt.*, routing.routed_at, routing.bin, routing.rules_version,
    CASE
        WHEN receipt.closed_as IS NOT NULL THEN receipt.closed_as
        WHEN receipt.verdict IN ('rejected', 'parked') THEN receipt.verdict
        WHEN NOT receipt.routed THEN 'duplicate'
        WHEN routing.receipt_id IS NULL THEN 'stored'
        WHEN routing.bin IS NOT NULL THEN 'binned'
        ELSE coalesce(
            (SELECT state::text FROM heptad_deliveries WHERE receipt_id = receipt.id
             ORDER BY state <> 'parked', heptad_deliveries.state LIMIT 1),
            'unmatched')
    END AS state
FROM heptad_receipts receipt
LEFT JOIN heptad_routings routing ON routing.receipt_id = receipt.id;
COMMENT ON VIEW heptad_journal IS 'One row for each time that a message was accepted, with its present state';

-- Receipts that a user's lock keeps out of HL7Data for now. They have been routed all the same.
CREATE TABLE heptad_held (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    receipt_id    uuid NOT NULL UNIQUE REFERENCES heptad_receipts ON DELETE CASCADE,
    schema        text NOT NULL,
    -- Later receipts with this key wait behind it.
    duplicate_key bytea,
    -- Set when the whole table was locked: later receipts of this lane wait behind it.
    lane          integer,
    receipt       bytea NOT NULL
);
CREATE INDEX heptad_held_by_key ON heptad_held (duplicate_key);
CREATE INDEX heptad_held_by_lane ON heptad_held (lane);

-- Messages with Loaded 0, whose cells are still to be written.
CREATE TABLE heptad_unfilled (
    message_id uuid PRIMARY KEY,
    schema     text NOT NULL
);

-- Calls of `after_load` that are due.
CREATE TABLE heptad_calls (
    id         bigint GENERATED ALWAYS AS IDENTITY,
    schema     text,
    message_id uuid NOT NULL,
    -- Set when the call has failed, until its row in HL7Data says so.
    failure    text,
    PRIMARY KEY (schema, id)
);
CREATE INDEX heptad_calls_failed ON heptad_calls (schema) WHERE failure IS NOT NULL;

-- What users' SQL has submitted, until the broker has it.
CREATE TABLE heptad_outbox (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    receipt_id   uuid NOT NULL DEFAULT gen_random_uuid(),
    submitted_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    submitted_by text NOT NULL DEFAULT session_user,
    schema       text NOT NULL,
    source       text NOT NULL,
    message      text NOT NULL
);
