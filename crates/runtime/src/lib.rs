//! What every service process does: serve gRPC, report, trace, retry and drain.
