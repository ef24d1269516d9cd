//! What a release stored opens whole. Each folder of `formats` was written by `examples/record_format.rs`.

use heptad_integration_tests::{Engine, Kind, Message, Output, Receiver};
use tokio::process::Command;

#[tokio::test]
async fn a_site_of_each_released_format_goes_on_with_messages_in_every_stream() {
    let formats = Vec::from_iter(std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/formats")).unwrap());
    assert!(!formats.is_empty());
    for format in formats {
        let (engine, emr) = (Engine::new("").await, Receiver::start().await);
        engine.stop_server(Kind::Nats).await;
        engine.sql("drop schema public cascade; create schema public").await;
        let script = format!(
            "rm -rf data/nats/jetstream; tar -xzf '{}/site.tar.gz'; sed -i 's/127.0.0.1:1 /{} /' heptad.yaml
             psql -X --quiet -v ON_ERROR_STOP=1 --file tables.sql '{}'",
            format.unwrap().path().display(),
            emr.address(),
            engine.url(Kind::Postgres)
        );
        let output = Output::of(Command::new("sh").args(["-ec", &script]).current_dir(engine.path(""))).await;
        assert!(output.success, "{}", output.stderr);
        let documents = "select id from heptad_documents order by 1";
        let before = engine.sql(documents).await;
        assert_eq!(before.len(), 4);

        engine.restart_server(Kind::Nats).await;
        engine.start_all();
        engine.wait_for_count("heptad_journal where state = 'delivered'", 12).await;
        assert_eq!(emr.received(), Message::series("OLD", 12));
        let run = engine.json(&["jobs", "run", "sync"]).await;
        assert_eq!([&run["added"], &run["archived"], &run["failed"]], [8, 0, 0], "{run}");
        let after = engine.sql(documents).await;
        assert!(before.iter().all(|id| after.contains(id)));
        assert!(engine.run(&["tokens"]).await.contains("wall"));
        engine.wait_for_no_problem().await;
    }
}
