//! TLS with client certificates.

use std::net::SocketAddr;
use std::sync::Arc;

use heptad_config::Tls;
use heptad_integration_tests::{HttpServer, free_address};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use super::*;

/// Takes TLS at `address` from clients that `ca` vouches for, and passes the plain bytes on.
async fn terminate_tls(engine: &Engine, address: SocketAddr, behind: SocketAddr) -> JoinSet<()> {
    let file = |name: &str| Some(engine.path(format!("tls/{name}")).into());
    let files = Tls { certificate: file("server.pem"), key: file("server.key"), ca: file("ca.pem") };
    let acceptor = TlsAcceptor::from(Arc::new(heptad_tls::server(&files).unwrap()));
    let (socket, mut listener) = (TcpListener::bind(address).await.unwrap(), JoinSet::new());
    listener.spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = socket.accept().await {
            let handshake = acceptor.accept(stream);
            connections.spawn(async move {
                tokio::io::copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(behind).await?)
                    .await
            });
        }
    });
    listener
}

#[tokio::test]
async fn messages_go_only_to_a_trusted_peer_that_takes_our_certificate() {
    let (emr, api) = (Receiver::start().await, HttpServer::start(|_, _| ("200 OK", vec![])).await);
    let (mllps, https) = (free_address(), free_address());
    let tls =
        |ca, name| format!("tls: {{ ca: tls/{ca}.pem, certificate: tls/{name}.pem, key: tls/{name}.key }}");
    let over_mllp = |settings: String| format!("mllp: {{ address: {mllps}, {settings} }}");
    let engine = Engine::new(&site(&[
        ("emr", over_mllp(tls("ca", "client"))),
        ("api", format!("http: {{ url: 'https://{https}', {} }}", tls("ca", "client"))),
        ("untrusted", over_mllp(tls("other-ca", "client"))),
        ("misnamed", over_mllp(tls("ca", "client") + ", server_name: elsewhere.invalid")),
        ("stranger", over_mllp(tls("ca", "stranger"))),
        ("unacked", over_mllp(tls("ca", "stranger") + ", ack: none")),
        ("keyless", over_mllp(tls("ca", "missing"))),
    ]))
    .await;
    engine.write_certificates();
    let _fronts = [
        terminate_tls(&engine, mllps, emr.address()).await,
        terminate_tls(&engine, https, api.address).await,
    ];
    engine.start_all();

    for (link, state, cause) in [
        ("untrusted", "down", "UnknownIssuer"),
        ("misnamed", "down", "not valid for name"),
        ("stranger", "retrying", ""),
        ("unacked", "retrying", ""),
        ("keyless", "down", "missing.key"),
    ] {
        feed(&engine, link, 1);
        let reason = link_is(&engine, link, &format!("{state} 1 0")).await;
        assert!(reason.contains(cause), "{link}: {reason}");
    }
    let (for_emr, for_api) = (feed(&engine, "emr", 20), feed(&engine, "api", 1));
    assert_eq!(emr.wait_for(20).await, for_emr);
    assert_eq!(api.wait_for(1).await[0].body, for_api[0]);
}
