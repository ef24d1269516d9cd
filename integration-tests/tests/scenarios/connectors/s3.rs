use futures::StreamExt;
use heptad_integration_tests::{Engine, Message, Minio, Receiver, Service, eventually_eq};

use super::{assert_has, crash_at, from_source, joined, tested};

#[tokio::test]
async fn a_source_reads_past_the_first_page_and_loads_each_object_once() {
    let (mut server, emr, sent) = (Minio::start().await, Receiver::start().await, Message::series("A", 5));
    let source = format!(
        "s3: {{ {}, poll: 200ms, order: name, archive: old, marker: done, timeout: 5s }}",
        server.keys("in/")
    );
    let engine = Engine::new(&from_source(&source, &emr)).await;
    let put = async |server: &Minio, name: &str, messages: &[Message]| {
        server.put(name, &joined(messages)).await;
        server.put(&format!("{name}.done"), b"").await;
    };
    // A page has a thousand.
    futures::stream::iter(0..1001)
        .for_each_concurrent(8, async |number| server.put(&format!("in/a{number}.txt"), b"").await)
        .await;
    put(&server, "in/z 1+é.hl7", &sent[..2]).await;
    put(&server, "in/z2.hl7", &sent[2..4]).await;
    put(&server, "inner/z.hl7", &sent).await;
    crash_at(&engine, Service::Ingest, &["ingest.files_listed", "ingest.file_published"]).await;
    eventually_eq("the archive", 2, async || server.names("old").await.len()).await;

    server.stop().await;
    engine.wait_for_problem("cannot").await;
    server.start().await;
    put(&server, "in/z2.hl7", &sent[4..]).await;
    emr.wait_for(5).await;
    eventually_eq("what is left", 1001, async || server.names("in").await.len()).await;
    assert_eq!((emr.received(), server.names("old").await.len()), (sent, 3));
}

#[tokio::test]
async fn a_link_repeats_under_the_same_names_and_waits_out_its_server() {
    let (mut server, sent) = (Minio::start().await, Message::series("A", 22));
    let site = |keys: &str| {
        format!(
            "sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }} }}
links:
  each: {{ s3: {{ {keys}, name: 'each/{{MSH-10}}.hl7', timeout: 3s }}, retry_max: 200ms }}
  day: {{ s3: {{ {keys}, name: all.hl7, append: true, timeout: 3s }}, retry_max: 200ms }}
destinations: {{ each: {{ link: each }}, day: {{ link: day }} }}"
        )
    };
    let engine = Engine::new(&site(&server.keys("out"))).await;
    let delivered =
        async |count| engine.wait_for_count("heptad_journal where state = 'delivered'", count).await;
    server.put("out/each/A-1.hl7", b"somebody else's").await;
    engine.drop_messages("in/a.hl7", &sent[..20]);
    crash_at(&engine, Service::Scheduler, &["scheduler.file_revealed:4", "scheduler.sent"]).await;
    delivered(20).await;

    server.freeze();
    engine.drop_messages("in/b.hl7", &sent[20..21]);
    engine.wait_for_problem("timed out").await;
    server.stop().await;
    engine.wait_for_problem("refused").await;
    server.start().await;
    delivered(21).await;
    engine.configure(&site(&server.keys("out").replace(Minio::SECRET, "wrong")));
    eventually_eq("the test", "login: the server answered SignatureDoesNotMatch", async || {
        tested(&engine, "links", "each").await
    })
    .await;
    engine.configure(&site(&server.keys("out").replace("feeds", "absent")));
    eventually_eq("the test", "permission: the server answered NoSuchBucket", async || {
        tested(&engine, "links", "each").await
    })
    .await;
    engine.configure(&site(&server.keys("out")));
    engine.drop_messages("in/c.hl7", &sent[21..]);
    delivered(22).await;

    let names = server.names("out/each").await;
    assert_eq!(names.len(), 23, "{names:?}");
    assert_has(&names[0], &["out/each/A-1-"]);
    assert_eq!(
        [server.get(&names[0]).await, server.get("out/each/A-22.hl7").await],
        [sent[0].0.clone(), sent[21].0.clone()]
    );
    assert_eq!(server.get("out/each/A-1.hl7").await, b"somebody else's");
    assert_eq!(Message(server.get("out/all.hl7").await), Message(joined(&sent)));
    assert!(!engine.logs().contains("A-2"), "a name may hold a patient's");
}
