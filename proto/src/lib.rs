//! The protobuf messages and gRPC services of Heptad.
