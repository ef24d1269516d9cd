CREATE TABLE heptad_contexts (
    receipt_id  uuid PRIMARY KEY,
    -- What `vars` starts with, as JSON.
    variables   text,
    parent      uuid,
    -- For a question: the destination that answers it, which is empty if its source does, and how long its sender waits.
    answered_by text,
    expires_at  timestamptz
);
COMMENT ON TABLE heptad_contexts IS 'What came along with a message: an HTTP request, the receipt that handed it on, a waiting sender';
