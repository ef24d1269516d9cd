//! Takes messages from folders and sockets.
