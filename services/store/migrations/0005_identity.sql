-- One idea of a patient, doubts about who that is, and what handlers keep of messages.

-- An identifier has a type and a universal id, and several records may have the same one.
ALTER TABLE heptad_identifiers
    ADD universal_id text NOT NULL DEFAULT '',
    ADD type         text NOT NULL DEFAULT '',
    DROP CONSTRAINT heptad_identifiers_pkey,
    ADD PRIMARY KEY (value, number);

ALTER TABLE heptad_records
    -- Earlier names and birth dates, each as [family name, given name, birth date, sex].
    ADD aliases       jsonb NOT NULL DEFAULT '[]',
    -- Whether the name, birth date and sex come from registration, and the sender's time of that in seconds.
    ADD is_registered boolean NOT NULL DEFAULT true,
    ADD stated        bigint NOT NULL DEFAULT 0;

-- Records that an operator has taken apart. Only a merge brings them together again.
CREATE TABLE heptad_partings (
    one   uuid REFERENCES heptad_records ON DELETE CASCADE,
    other uuid REFERENCES heptad_records ON DELETE CASCADE,
    PRIMARY KEY (one, other)
);
CREATE INDEX heptad_partings_by_other ON heptad_partings (other);

-- A row for each message of a doubt.
CREATE TABLE heptad_doubts (
    id             uuid,
    receipt_id     uuid REFERENCES heptad_receipts ON DELETE CASCADE,
    raised_at      timestamptz NOT NULL DEFAULT now(),
    position       bigint NOT NULL,
    is_about_merge boolean NOT NULL,
    dismissed      boolean NOT NULL DEFAULT false,
    reason         text NOT NULL,
    -- A Record in protobuf.
    patient        bytea NOT NULL,
    records        uuid[] NOT NULL,
    PRIMARY KEY (id, receipt_id)
);
CREATE INDEX heptad_doubts_by_receipt ON heptad_doubts (receipt_id);
CREATE INDEX heptad_doubts_by_record ON heptad_doubts USING gin (records);

CREATE TABLE heptad_excerpts (
    record_id  uuid REFERENCES heptad_records ON DELETE CASCADE,
    agent      text,
    handler    text,
    receipt_id uuid,
    position   bigint NOT NULL,
    topics     text[] NOT NULL,
    charset    text NOT NULL,
    text       text NOT NULL,
    PRIMARY KEY (record_id, agent, handler, receipt_id)
);

-- The patients of the messages and records that an entry names.
CREATE TABLE heptad_audit_patients (
    value      text,
    -- As PID-3 writes it.
    identifier text,
    entry_id   uuid REFERENCES heptad_audit ON DELETE CASCADE,
    PRIMARY KEY (value, identifier, entry_id)
);
CREATE INDEX heptad_audit_patients_by_entry ON heptad_audit_patients (entry_id);

-- Each agent's next run reads all messages again, by the new rules.
TRUNCATE heptad_sightings, heptad_sighted_lanes, heptad_enrolments;
UPDATE heptad_subscriptions SET revision = revision + 1,
    handlers = (SELECT coalesce(jsonb_object_agg(key, CASE WHEN value ->> 'position' ~ '^[A-Z0-9]+ \d+$'
        THEN value - 'position' ELSE value END), '{}') FROM jsonb_each(handlers))
WHERE handlers <> '{}';
