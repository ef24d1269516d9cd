//! The versions of the other nodes of a NATS cluster, which a client's own connection does not tell.

use std::time::Duration;

use async_nats::{ServerAddr, ServerInfo};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::TcpStream;

const ANSWER_WITHIN: Duration = Duration::from_secs(2);
const MAX_GREETING_BYTES: u64 = 64 << 10;

/// Before 2.14, a node goes on after a failed write, and may then number entries unlike its peers.
fn is_fragile(version: &str) -> bool {
    let mut numbers = version.split('.').map(|number| number.parse::<u32>().unwrap_or_default());
    (numbers.next(), numbers.next()) < (Some(2), Some(14))
}

/// Asks the configured nodes, and those that `connected` names. One that does not answer does not count.
pub(crate) async fn has_fragile_node(configured: &[ServerAddr], connected: &ServerInfo) -> bool {
    let announced = connected.connect_urls.iter().filter_map(|url| url.parse().ok());
    let asked = configured
        .iter()
        .cloned()
        .chain(announced)
        .map(async |node| tokio::time::timeout(ANSWER_WITHIN, version(&node)).await.ok().flatten());
    let versions = futures::future::join_all(asked).await;
    versions.iter().flatten().chain([&connected.version]).any(|version| is_fragile(version))
}

/// A server greets before it asks for TLS or credentials.
async fn version(node: &ServerAddr) -> Option<String> {
    let stream = TcpStream::connect((node.host(), node.port())).await.ok()?;
    let mut line = String::new();
    BufReader::new(stream.take(MAX_GREETING_BYTES)).read_line(&mut line).await.ok()?;
    Some(serde_json::from_str::<ServerInfo>(line.strip_prefix("INFO")?).ok()?.version)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_compared_as_numbers() {
        assert_eq!(["2.9.25", "2.12.0-RC.1", "2.14.0", "3.0.0"].map(is_fragile), [true, true, false, false]);
    }
}
