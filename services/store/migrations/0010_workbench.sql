-- Traffic by the hour, the rules' versions, and how far the search index has come.

CREATE TABLE heptad_traffic (
    hour          timestamptz,
    source        text COLLATE "C",
    -- Empty in a source's own row, which has the next four. A destination's rows have the rest.
    destination   text COLLATE "C",
    received      bigint NOT NULL DEFAULT 0,
    duplicates    bigint NOT NULL DEFAULT 0,
    rejected      bigint NOT NULL DEFAULT 0,
    resent        bigint NOT NULL DEFAULT 0,
    delivered     bigint NOT NULL DEFAULT 0,
    parked        bigint NOT NULL DEFAULT 0,
    -- In seconds from acceptance to delivery.
    total_delay   double precision NOT NULL DEFAULT 0,
    longest_delay double precision NOT NULL DEFAULT 0,
    PRIMARY KEY (hour, source, destination)
);
COMMENT ON TABLE heptad_traffic IS 'Counts for each hour, source and destination, which stay when messages are pruned';

-- Every receipt of the lane up to this time is in heptad_traffic.
CREATE TABLE heptad_counted (
    lane          integer PRIMARY KEY,
    counted_until timestamptz NOT NULL
);

INSERT INTO heptad_traffic (hour, source, destination, delivered, parked, total_delay, longest_delay)
SELECT date_trunc('hour', changed_at), source, destination, count(delay), count(*) - count(delay),
    coalesce(sum(delay), 0), coalesce(max(delay), 0)
FROM (
    SELECT DISTINCT ON (coalesce(message_id, follows, id), CASE WHEN verdict <> 'resend' THEN id END, destination, part)
        changed_at, source, destination,
        CASE state WHEN 'delivered' THEN greatest(extract(epoch FROM changed_at - accepted_at), 0) END AS delay
    FROM heptad_deliveries copy JOIN heptad_receipts receipt ON id = receipt_id
    WHERE state > 'queued' AND destination <> '' AND (verdict <> 'resend' OR state = 'delivered' AND NOT EXISTS (
        SELECT FROM heptad_deliveries first
        WHERE (first.receipt_id, first.destination, first.state) = (receipt.follows, copy.destination, 'delivered')))) ended
GROUP BY 1, 2, 3;

CREATE TABLE heptad_rule_versions (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    version    text NOT NULL,
    started_at timestamptz NOT NULL,
    author     text
);
COMMENT ON TABLE heptad_rule_versions IS 'One row for each time that the rules changed';

-- Most of a version is the same as the one before, so each text is kept once.
CREATE TABLE heptad_rule_texts (
    digest bytea PRIMARY KEY,
    text   text NOT NULL
);
CREATE TABLE heptad_rule_contents (
    version text,
    name    text,
    digest  bytea NOT NULL,
    PRIMARY KEY (version, name)
);

-- Which of `search.fields` the receipts' terms have. Those stored before `due_before` may lack some terms.
CREATE TABLE heptad_indexing (
    fields     text[] NOT NULL,
    due_before timestamptz
);
INSERT INTO heptad_indexing SELECT '{}', max(stored_at) + interval '1 microsecond' FROM heptad_receipts;
