//! Folders and sockets.
