-- NULL is HL7.
ALTER TABLE heptad_receipts ADD format text;
ALTER TABLE heptad_deliveries ADD format text, ADD variables text;

-- `receipt.*` was fixed when the view was made, and a view's new columns can only come last.
CREATE OR REPLACE VIEW heptad_journal AS
SELECT receipt.id, serial, stored_at, accepted_at, lane, size, revision, message_id, follows, only_part, only_destination,
    routed, verdict, closed_as, reason, source, origin, schema, message_type, control_id, patient_id, patient_name, terms,
    charset, header, body, routing.routed_at, routing.bin, routing.rules_version,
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
    END AS state,
    receipt.format
FROM heptad_receipts receipt
LEFT JOIN heptad_routings routing ON routing.receipt_id = receipt.id;

CREATE TABLE heptad_bodies (
    receipt_id  uuid PRIMARY KEY,
    source      text NOT NULL,
    format      text NOT NULL,
    accepted_at timestamptz NOT NULL,
    -- NULL for binary. The exact bytes are the receipt's `body`.
    text        text,
    -- JSON as it is, a CSV row by its headings, and XML as `$` paths see it.
    json        jsonb,
    warnings    text
);
COMMENT ON TABLE heptad_bodies IS 'One row for each message that is not HL7';

CREATE TABLE heptad_script_logs (
    receipt_id  uuid,
    position    integer,
    -- Empty for a source's transform and for bins.
    destination text NOT NULL,
    text        text NOT NULL,
    PRIMARY KEY (receipt_id, position)
);

CREATE TABLE heptad_script_state (
    key        text COLLATE "C" PRIMARY KEY,
    value      json NOT NULL,
    changed_at timestamptz NOT NULL DEFAULT now()
);
COMMENT ON TABLE heptad_script_state IS 'What scripts keep in `state`';
