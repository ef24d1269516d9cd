use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

/// Apart from those of outgoing connections and of private servers, so a port stays free while it is unused.
const PORTS: Range<u32> = 10_000..24_000;

/// A loopback address where nothing listens, and which no other scenario of this run is given.
pub fn free_address() -> SocketAddr {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    // Runs in other processes begin far away.
    let first = std::process::id().wrapping_mul(2_654_435_761) >> 8;
    loop {
        let port = PORTS.start + (first + TAKEN.fetch_add(1, Ordering::Relaxed)) % (PORTS.end - PORTS.start);
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port as u16));
        if TcpListener::bind(address).is_ok() {
            return address;
        }
    }
}
