-- A schema's tables, but for those of its segments. {P} stands for the prefix.

CREATE TABLE IF NOT EXISTS {P}_HL7Data (
    MessageID     uuid PRIMARY KEY,
    DateLoaded    timestamptz NOT NULL,
    LastLoaded    timestamptz NOT NULL,
    LastRouted    timestamptz NOT NULL,
    LoadCount     integer NOT NULL,
    Revision      integer NOT NULL,
    Inbound       integer NOT NULL,
    Outbound      integer NOT NULL,
    Loaded        integer NOT NULL,
    Processed     integer NOT NULL DEFAULT 0,
    Warnings      integer NOT NULL,
    SegmentCount  integer NOT NULL,
    MessageSize   integer NOT NULL,
    MsgControl    text COLLATE "C",
    PartnerAPP    text,
    MsgType       text,
    MsgEvent      text,
    PatientID     text,
    Source        text NOT NULL,
    StatusMessage text,
    Charset       text NOT NULL,
    DuplicateKey  bytea,
    Digest        bytea NOT NULL,
    HL7Message    text NOT NULL,
    OriginalBytes bytea,
    CONSTRAINT {P}_HL7Data_duplicates UNIQUE (MsgControl, DuplicateKey)
);
CREATE INDEX IF NOT EXISTS {P}_HL7Data_unprocessed ON {P}_HL7Data (DateLoaded) WHERE Processed = 0;
CREATE INDEX IF NOT EXISTS {P}_HL7Data_failed ON {P}_HL7Data (DateLoaded) WHERE Processed = 999;
COMMENT ON COLUMN {P}_HL7Data.Loaded IS '1 once the manifest and segment rows are there';
COMMENT ON COLUMN {P}_HL7Data.Processed IS 'Yours to set. 0 when new or changed, 999 when after_load failed';
COMMENT ON COLUMN {P}_HL7Data.Revision IS 'Rises when a duplicate differs beyond MSH-7';
COMMENT ON COLUMN {P}_HL7Data.PatientID IS 'PID-3.1, or else PID-2.1';
COMMENT ON COLUMN {P}_HL7Data.OriginalBytes IS 'The bytes received; NULL when they are HL7Message in UTF-8';

CREATE TABLE IF NOT EXISTS {P}_HL7History (
    MessageID     uuid,
    DateReplaced  timestamptz NOT NULL,
    Revision      integer,
    PatientID     text,
    Charset       text NOT NULL,
    HL7Message    text NOT NULL,
    OriginalBytes bytea,
    PRIMARY KEY (MessageID, Revision)
);
COMMENT ON TABLE {P}_HL7History IS 'Messages that a different one with the same duplicate key has replaced';

CREATE TABLE IF NOT EXISTS {P}_MessageManifest (
    MessageID   uuid,
    SegmentIDX  integer,
    ParentIDX   integer,
    SegmentName text NOT NULL,
    PRIMARY KEY (MessageID, SegmentIDX)
);

CREATE OR REPLACE FUNCTION {P}_Submit(message text, source text DEFAULT 'sql')
RETURNS uuid LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    receipt uuid;
BEGIN
    IF message IS NULL OR message !~ '^[\s\uFEFF]*MSH[^A-Za-z0-9]' THEN
        RAISE EXCEPTION 'an HL7 message starts with MSH' USING ERRCODE = 'invalid_parameter_value';
    ELSIF octet_length(message) > 64 * 1024 * 1024 THEN
        RAISE EXCEPTION 'a message has 64 MiB at most' USING ERRCODE = 'program_limit_exceeded';
    ELSIF source IS NULL OR length(source) NOT BETWEEN 1 AND 75 THEN
        RAISE EXCEPTION 'a source has a name of 1 to 75 characters' USING ERRCODE = 'invalid_parameter_value';
    END IF;
    INSERT INTO heptad_outbox (schema, source, message) VALUES ('{P}', source, message)
    RETURNING receipt_id INTO receipt;
    RETURN receipt;
END $$;
COMMENT ON FUNCTION {P}_Submit IS 'Stores and routes a message once this transaction commits. Returns its receipt id';
