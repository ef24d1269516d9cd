//! Rules and replays.
