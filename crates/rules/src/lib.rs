//! Decides where a message goes and what is sent.
