use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::process::Stdio;

use heptad_integration_tests::{Engine, Kind, Message, Service, Signal, Site, eventually, free_address};
use heptad_servers::Child;

#[tokio::test]
async fn the_console_grpc_nats_and_postgres_all_speak_tls() {
    let (engine, nats) = (Engine::new("").await, free_address());
    engine.write_certificates();
    let _nats = encrypted_nats(&engine, nats.port());
    encrypt_postgres(&engine).await;
    let yaml = |ca: &str| {
        format!(
            "
            database_url: {}?sslmode=verify-full&sslrootcert={}
            nats_url: nats://{nats}
            broker: {{ tls: {{ ca: tls/ca.pem }} }}
            services: {{ tls: {{ certificate: tls/server.pem, key: tls/server.key, ca: tls/{ca}.pem }} }}
            console: {{ tls: {{ certificate: tls/server.pem, key: tls/server.key }} }}
            sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }} }}
            alerts: {{ certificate_within: 3000y }}",
            engine.url(Kind::Postgres).trim_end_matches("?sslmode=disable"),
            engine.path("tls/ca.pem").display()
        )
    };
    engine.configure(&yaml("ca"));
    engine.start_all();
    engine.start(Service::Console);
    engine.drop_messages("in/a.hl7", &[Message::adt("A", "P1")]);
    engine.wait_for_count("HL7_HL7Data", 1).await;

    let web = engine.web().await;
    assert!(web.url.starts_with("https://"));
    let entered = web.post("/sign-in", &[("credential", &engine.secret())]).await;
    assert!(entered.headers["set-cookie"].to_str().unwrap().contains("Secure"));
    let admin = web.signed_in(&engine.secret()).await;
    admin.get("/messages").await.shows(&["TEST, PATIENT"]);
    admin.get("/").await.shows(&["server.pem expires on"]);
    let encrypted = "SELECT DISTINCT ssl::text FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name ~ 'heptad store'";
    assert_eq!(engine.sql(encrypted).await, ["true"]);

    engine.write("doubting.yaml", yaml("other-ca"));
    assert!(engine.refused(&["messages", "--config", "doubting.yaml"]).await.contains("certificate"));
}

/// It takes no connection without TLS.
fn encrypted_nats(site: &Site, port: u16) -> Child {
    let path = format!("{}:/usr/local/lib/heptad:/usr/sbin", std::env::var("PATH").unwrap());
    let mut command = tokio::process::Command::new("nats-server");
    command.env("PATH", path).current_dir(site.path(".")).stderr(Stdio::null());
    command.args(["--jetstream", "--store_dir", "nats", "--addr", "127.0.0.1", "--port", &port.to_string()]);
    command.args(["--tls", "--tlscert", "tls/server.pem", "--tlskey", "tls/server.key"]);
    Child::spawn(&mut command, Signal::KILL).unwrap()
}

async fn encrypt_postgres(engine: &Engine) {
    let home = engine.path("data/postgres/cluster");
    let owner = home.metadata().unwrap();
    for (from, to) in [("tls/server.pem", "server.crt"), ("tls/server.key", "server.key")] {
        std::fs::copy(engine.path(from), home.join(to)).unwrap();
        std::fs::set_permissions(home.join(to), PermissionsExt::from_mode(0o600)).unwrap();
        chown(home.join(to), Some(owner.uid()), Some(owner.gid())).unwrap();
    }
    engine.sql("ALTER SYSTEM SET ssl = on").await;
    engine.sql("SELECT pg_reload_conf()::text").await;
    eventually("TLS", async || (engine.sql("SHOW ssl").await == ["on"]).then_some(()).ok_or("off")).await;
}
