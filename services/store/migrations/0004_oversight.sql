-- The audit trail, and what alerts ask for.

CREATE TABLE heptad_audit (
    id          uuid PRIMARY KEY,
    happened_at timestamptz NOT NULL,
    actor       text NOT NULL,
    role        text NOT NULL,
    action      text NOT NULL,
    operation   text NOT NULL,
    detail      text NOT NULL,
    peer        text NOT NULL,
    denied      boolean NOT NULL
);
CREATE INDEX heptad_audit_by_time ON heptad_audit (happened_at, id);
COMMENT ON TABLE heptad_audit IS 'Who searched, viewed, exported, edited, resent or changed what';

ALTER TABLE heptad_routings ADD COLUMN unmatched boolean NOT NULL DEFAULT false;
CREATE INDEX heptad_routings_unmatched ON heptad_routings (routed_at) WHERE unmatched;
