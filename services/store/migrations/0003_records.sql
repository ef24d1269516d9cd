-- Patients' records, and the agents that keep them in step with their sources.

-- A merge moves nothing, so that it can be undone. It only makes the records one family.
CREATE TABLE heptad_records (
    id          uuid PRIMARY KEY,
    -- The last survivor: this record's own id unless it was merged away.
    family      uuid NOT NULL,
    merged_into uuid,
    created_at  timestamptz NOT NULL DEFAULT now(),
    family_name text NOT NULL,
    given_name  text NOT NULL,
    birth_date  text NOT NULL,
    sex         text NOT NULL
);
CREATE INDEX heptad_records_by_family ON heptad_records (family);
CREATE INDEX heptad_records_by_name ON heptad_records (lower(family_name) text_pattern_ops);

CREATE TABLE heptad_identifiers (
    value     text,
    authority text,
    record_id uuid NOT NULL REFERENCES heptad_records ON DELETE CASCADE,
    number    bigint GENERATED ALWAYS AS IDENTITY,
    PRIMARY KEY (value, authority)
);
CREATE INDEX heptad_identifiers_by_record ON heptad_identifiers (record_id);

-- The merges that messages asked for. Each is followed once, so one that was undone stays undone.
CREATE TABLE heptad_merges (
    record_id  uuid REFERENCES heptad_records ON DELETE CASCADE,
    receipt_id uuid,
    PRIMARY KEY (record_id, receipt_id)
);

CREATE TABLE heptad_agents (
    name        text PRIMARY KEY,
    secret_hash bytea,
    revoked_at  timestamptz
);

CREATE TABLE heptad_tickets (
    hash       bytea PRIMARY KEY,
    agent      text NOT NULL REFERENCES heptad_agents ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);
CREATE INDEX heptad_tickets_by_agent ON heptad_tickets (agent);

CREATE TABLE heptad_subscriptions (
    agent     text,
    record_id uuid REFERENCES heptad_records ON DELETE CASCADE,
    -- What was chosen for this record itself, if anything.
    chosen    boolean,
    -- What follows from its family's choices, among which a refusal wins.
    active    boolean NOT NULL,
    revision  bigint NOT NULL DEFAULT 0,
    handlers  jsonb NOT NULL DEFAULT '{}',
    PRIMARY KEY (agent, record_id)
);
CREATE INDEX heptad_subscriptions_by_record ON heptad_subscriptions (record_id);

CREATE TABLE heptad_documents (
    id        uuid PRIMARY KEY,
    record_id uuid NOT NULL REFERENCES heptad_records ON DELETE CASCADE,
    version   integer NOT NULL,
    archived  boolean NOT NULL,
    type      text NOT NULL,
    agent     text NOT NULL,
    handler   text NOT NULL,
    source_id text COLLATE "C" NOT NULL,
    UNIQUE (record_id, agent, handler, source_id)
);

CREATE TABLE heptad_document_versions (
    document_id uuid REFERENCES heptad_documents ON DELETE CASCADE,
    -- The record whose source gave it, which differs from the document's only through a merge.
    written_for uuid NOT NULL,
    written_at  timestamptz NOT NULL DEFAULT now(),
    version     integer,
    archived    boolean NOT NULL,
    author      text NOT NULL,
    source      text NOT NULL,
    digest      text NOT NULL,
    memo        text NOT NULL,
    body        jsonb NOT NULL,
    PRIMARY KEY (document_id, version)
);

-- Which receipts name which patient. One writer at a time fills it, so positions commit in order.
CREATE SEQUENCE heptad_sighting_positions;
CREATE TABLE heptad_sightings (
    -- A hash of the schema and one identifier.
    key        bigint,
    position   bigint,
    receipt_id uuid NOT NULL REFERENCES heptad_receipts ON DELETE CASCADE,
    schema     text NOT NULL,
    PRIMARY KEY (key, position)
);
CREATE INDEX heptad_sightings_in_order ON heptad_sightings (schema, position);
CREATE INDEX heptad_sightings_by_receipt ON heptad_sightings (receipt_id);

-- How far each lane has been searched for sightings.
CREATE TABLE heptad_sighted_lanes (
    schema    text,
    lane      integer,
    stored_at timestamptz NOT NULL,
    PRIMARY KEY (schema, lane)
);

-- How far each agent's enrolment has read the sightings.
CREATE TABLE heptad_enrolments (
    agent       text,
    schema      text,
    merges_only boolean,
    position    bigint NOT NULL,
    PRIMARY KEY (agent, schema, merges_only)
);
