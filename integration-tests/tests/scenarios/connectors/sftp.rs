use std::fs;

use heptad_integration_tests::{
    Engine, Message, Minio, Receiver, Service, Site, Sshd, eventually_eq, free_address,
};

use super::{assert_has, crash_at, from_source, joined, running, tested, to_link, tree, wait_for_file};

/// As an upload that is renamed into place.
async fn upload(server: &Sshd, name: &str, content: &[u8]) {
    fs::write(server.path("draft"), content).unwrap();
    server.run(&format!("mkdir -p $(dirname files/{name}); cp draft part; mv part files/{name}")).await;
}

#[tokio::test]
async fn a_source_loads_each_file_once_through_crashes_and_outages() {
    let (mut server, emr, sent) = (Sshd::start().await, Receiver::start().await, Message::series("A", 8));
    let keys = "poll: 50ms, min_age: 100ms, order: name, recursive: true, archive: done, timeout: 3s";
    let engine = Engine::new(&from_source(&format!("sftp: {{ {}, {keys} }}", server.keys("in")), &emr)).await;
    upload(&server, "in/1.hl7", &joined(&sent[..2])).await;
    upload(&server, "in/2.hl7", &sent[2].0).await;
    upload(&server, "in/more/3.hl7", &sent[3].0).await;
    upload(&server, "in/junk.hl7", &[b'x'; 80]).await;
    crash_at(
        &engine,
        Service::Ingest,
        &["ingest.files_listed", "ingest.file_published", "ingest.file_removed:2"],
    )
    .await;
    emr.wait_for(4).await;

    server.stop().await;
    engine.wait_for_problem("cannot connect").await;
    upload(&server, "in/1.hl7", &sent[4].0).await;
    server.start().await;
    emr.wait_for(5).await;
    server.freeze();
    engine.wait_for_problem("within 3s").await;
    server.wake();
    // A file that cannot be put away holds up those behind it, and is not loaded again.
    server.run("chmod -R a-w files/in/done").await;
    upload(&server, "in/5.hl7", &joined(&sent[5..7])).await;
    engine.wait_for_problem("cannot put away").await;
    upload(&server, "in/6.hl7", &sent[7].0).await;
    server.run("chmod -R u+w files/in/done").await;
    emr.wait_for(8).await;
    engine.drained().await;

    assert_eq!(emr.received(), sent);
    let left = tree(&server.path("files/in"));
    assert_eq!(left.iter().filter(|name| name.starts_with("done/")).count(), 6, "{left:?}");
    assert_eq!(left[6..], ["rejected/junk.hl7", "rejected/junk.hl7.reason"]);
}

#[tokio::test]
async fn a_link_waits_out_a_server_that_is_stopped_hung_full_or_refusing_and_leaves_no_draft() {
    let (mut server, sent) = (Sshd::start().await, Message::series("A", 40));
    let engine =
        Engine::new(&to_link(&format!("sftp: {{ {}, timeout: 3s }}", server.keys("out/deep")))).await;
    let out = server.path("files/out/deep");
    let delivered =
        async |count| engine.wait_for_count("heptad_journal where state = 'delivered'", count).await;
    engine.drop_messages("in/a.hl7", &sent[..36]);
    crash_at(
        &engine,
        Service::Scheduler,
        &["scheduler.files_named", "scheduler.file_revealed:5", "scheduler.sent"],
    )
    .await;
    delivered(36).await;

    server.stop().await;
    engine.drop_messages("in/b.hl7", &sent[36..37]);
    engine.wait_for_problem("cannot connect").await;
    server.start_full().await;
    engine.wait_for_problem("Failure").await;
    server.start().await;
    delivered(37).await;
    server.freeze();
    engine.drop_messages("in/c.hl7", &sent[37..38]);
    engine.wait_for_problem("within 3s").await;
    server.wake();
    delivered(38).await;
    server.run("chmod a-w files/out/deep").await;
    engine.drop_messages("in/d.hl7", &sent[38..]);
    engine.wait_for_problem("denies permission").await;
    assert_has(&tested(&engine, "links", "out").await, &["permission:"]);
    server.run("chmod u+w files/out/deep").await;
    delivered(40).await;

    assert_eq!(
        Vec::from_iter(tree(&out).iter().map(|name| Message(fs::read(out.join(name)).unwrap()))),
        sent
    );
}

#[tokio::test]
async fn names_markers_and_additions_work_as_in_a_folder() {
    let (server, sent) = (Sshd::start().await, Message::series("A", 20));
    let keys = server.keys("");
    let engine = running(&format!(
        "sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }} }}
links:
  day: {{ sftp: {{ {keys}, name: 'log/all.txt', append: true }} }}
  last: {{ sftp: {{ {keys}, name: 'last.hl7', overwrite: true }} }}
  each: {{ sftp: {{ {keys}, name: '{{MSH-9.1}}/{{PID-8}}.hl7', marker: ok }} }}
destinations: {{ day: {{ link: day }}, last: {{ link: last }}, each: {{ link: each, match: {{ MSH-9.1: ADT }} }} }}"
    ))
    .await;
    engine.drop_messages("in/a.hl7", &sent);
    wait_for_file(&server.path("files/log/all.txt"), &joined(&sent)).await;
    wait_for_file(&server.path("files/last.hl7"), &sent[19].0).await;
    engine.drained().await;
    eventually_eq("files and markers", 20, async || tree(&server.path("files/ADT")).len()).await;
    assert_eq!(fs::read(server.path("files/ADT/F.hl7")).unwrap(), sent[0].0);
}

#[tokio::test]
async fn a_test_names_the_step_that_fails_and_the_key_to_trust() {
    let (server, minio) = tokio::join!(Sshd::start(), Minio::start());
    let (site, keys) = (Site::empty(), server.keys(""));
    let test = async |keys: String| {
        site.configure(&format!(
            "links: {{ out: {{ sftp: {{ {keys} }} }} }}\nsources: {{ in: {{ sftp: {{ {keys} }} }} }}"
        ));
        [tested(&site, "links", "out").await, tested(&site, "sources", "in").await]
    };
    assert_eq!(test(keys.clone()).await, ["ok", "ok"]);
    assert_eq!(test(keys.replace("id_ed25519", "id_rsa") + ", passphrase: open sesame").await, ["ok", "ok"]);
    assert_has(
        &test(keys.replace(&server.address.to_string(), &free_address().to_string())).await[0],
        &["port:"],
    );
    assert_has(&test(keys.replace("id_ed25519", "host_ecdsa")).await[1], &["login:", "refused"]);
    assert_has(&test(keys.replace("path: \"", "path: \"/absent")).await[1], &["permission:", "no such"]);
    let stranger = server.run("cut -d' ' -f1,2 id_ed25519.pub").await;
    assert_has(&test(keys.replace(&server.host_key, &stranger)).await[0], &["host_key:", "another server"]);
    assert_eq!(tree(&server.path("files")), [""; 0]);

    let keys = format!("address: {}, user: {}, path: /feeds", minio.sftp_address, Minio::USER);
    let [_, refusal] = test(format!("{keys}, password: {}", Minio::SECRET)).await;
    let (_, to_trust) = refusal.split_once("set host_key").unwrap_or_else(|| panic!("{refusal}"));
    assert_eq!(test(format!("{keys}, password: {}, host_key{to_trust}", Minio::SECRET)).await[1], "ok");
    assert_has(&test(format!("{keys}, password: wrong, host_key{to_trust}")).await[1], &["login:"]);
}
