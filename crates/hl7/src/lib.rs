//! Reads, edits and acknowledges HL7 v2 messages.
