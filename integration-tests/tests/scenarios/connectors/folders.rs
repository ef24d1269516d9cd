use std::fs;
use std::io::{Cursor, Write};

use heptad_integration_tests::{Engine, Message, Receiver, Service, eventually_eq};
use zip::write::SimpleFileOptions;

use super::{assert_has, crash_at, from_source, joined, running, to_link, tree, wait_for_file};

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(content).unwrap();
    packer.finish().unwrap()
}

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut packer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        packer.start_file(*name, SimpleFileOptions::default()).unwrap();
        packer.write_all(content).unwrap();
    }
    packer.finish().unwrap().into_inner()
}

#[tokio::test]
async fn subfolders_and_packed_files_are_read_by_name_and_a_bad_one_gives_no_message() {
    let (emr, sent) = (Receiver::start().await, Message::series("A", 6));
    let keys = "path: in, poll: 50ms, pattern: '*', recursive: true, order: name, archive: in/done, max_unpacked: 100KiB";
    let engine = Engine::new(&from_source(&format!("folder: {{ {keys} }}"), &emr)).await;
    let whole = gzip(&joined(&Message::series("CUT", 200)));
    engine.write("in/10", &sent[1].0);
    engine.write("in/9", &sent[0].0);
    engine.write("in/a/b/x.hl7.GZ", gzip(&joined(&sent[2..4])));
    engine.write(
        "in/b.zip",
        zip(&[("2.hl7", &sent[5].0), ("__MACOSX/._1.hl7", b"litter"), ("1.hl7", &sent[4].0)]),
    );
    engine.write("in/c/bomb.gz", gzip(&joined(&Message::series("BOMB", 2000))));
    engine.write("in/cut.gz", &whole[..whole.len() / 2]);
    engine.write("in/.hidden/x", &sent[0].0);
    crash_at(&engine, Service::Ingest, &["ingest.file_claimed:3", "ingest.file_published"]).await;
    engine.drained().await;

    assert_eq!(emr.received(), sent);
    let origins =
        ["9", "10", "a/b/x.hl7.GZ", "a/b/x.hl7.GZ", "b.zip/1.hl7", "b.zip/2.hl7", "c/bomb.gz", "cut.gz"];
    assert_eq!(engine.sql("select origin from heptad_journal order by serial").await, origins);
    let reasons =
        engine.sql("select reason from heptad_journal where state = 'rejected' order by serial").await;
    assert_has(&reasons.join("\n"), &["`max_unpacked` of 100", "cannot be unpacked"]);
    assert_eq!(
        tree(&engine.path("in/rejected")),
        ["c/bomb.gz", "c/bomb.gz.reason", "cut.gz", "cut.gz.reason"]
    );
    assert!(tree(&engine.path("in/done")).iter().any(|name| name.ends_with("/a/b/x.hl7.GZ")));
}

#[tokio::test]
async fn a_crash_while_many_files_are_archived_loses_and_repeats_none() {
    let (emr, sent) = (Receiver::start().await, Message::series("A", 100));
    let engine = Engine::new(&from_source("folder: { path: in, order: name, archive: done }", &emr)).await;
    sent.iter().enumerate().for_each(|(n, message)| engine.write(&format!("in/{n}.hl7"), &message.0));
    engine.write("in/50b.hl7", "no message ".repeat(20));
    crash_at(&engine, Service::Ingest, &["ingest.file_removed:40"]).await;
    engine.drained().await;

    assert_eq!(emr.received(), sent);
    assert_eq!(engine.sql("select count(*) from heptad_receipts").await, ["101"]);
    assert_eq!(tree(&engine.path("done")).len(), 100);
    assert!(engine.path("in/rejected/50b.hl7").exists() && engine.files("in").is_empty());
}

#[tokio::test]
async fn files_that_are_left_in_place_are_read_once_even_if_they_grow() {
    let (emr, sent) = (Receiver::start().await, Message::series("A", 5));
    let engine =
        Engine::new(&from_source("folder: { path: in, poll: 50ms, leave: true, extension: '' }", &emr)).await;
    engine.drop_messages("in/first", &sent[..2]);
    crash_at(&engine, Service::Ingest, &["ingest.file_published"]).await;
    emr.wait_for(2).await;
    engine.drop_messages("in/first", &sent[..4]);
    emr.wait_for(4).await;
    engine.replica(Service::Ingest).stop().await;
    engine.drop_messages("in/second", &sent[4..]);
    engine.drop_messages("in/other.txt", &sent);
    engine.start(Service::Ingest);
    engine.drained().await;

    assert_eq!(emr.received(), sent);
    assert_eq!(tree(&engine.path("in")), ["first", "other.txt", "second"]);
    assert_eq!(engine.json(&["sources"]).await[0]["accepted"], 1, "the first file was remembered");
}

#[tokio::test]
async fn a_chosen_name_stays_inside_overwrites_nothing_and_is_the_same_after_a_crash() {
    let link = "folder: { path: out, name: '{origin.stem}/{MSH-10}.hl7', marker: done }";
    let engine = Engine::new(&to_link(link)).await;
    let sent = [
        Message::adt("A", "P1"),
        Message::adt("../../B", "P2"),
        Message::oru("A", "P3"),
        Message::adt("C", "P4"),
    ];
    engine.write("out/day/C.hl7", "somebody else's");
    engine.drop_messages("in/day.hl7", &sent);
    crash_at(
        &engine,
        Service::Scheduler,
        &["scheduler.files_named", "scheduler.file_revealed:3", "scheduler.sent"],
    )
    .await;
    engine.drained().await;

    let names = engine
        .sql("select detail from heptad_deliveries join heptad_receipts on id = receipt_id order by serial")
        .await;
    assert_eq!(
        Vec::from_iter(names.iter().map(|name| Message(fs::read(engine.path("out").join(name)).unwrap()))),
        sent
    );
    assert_eq!(names[..2], ["day/A.hl7", "day/_.._.._B.hl7"]);
    assert!(names[2].starts_with("day/A-") && names[3].starts_with("day/C-"), "{names:?}");
    assert_eq!(tree(&engine.path("out")).len(), 4 + 4 + 1, "each has a marker, and none is there twice");
    assert_eq!(fs::read_to_string(engine.path("out/day/C.hl7")).unwrap(), "somebody else's");
}

#[tokio::test]
async fn a_file_of_the_day_gets_each_message_once_and_whole_through_crashes() {
    let engine = Engine::new(&to_link("folder: { path: out, name: '{now:%C}/all.hl7', append: true }")).await;
    let (sent, path) = (Message::series("A", 60), engine.path("out/20/all.hl7"));
    engine.drop_messages("in/a.hl7", &sent);
    let first = engine.start_until(Service::Scheduler, "scheduler.file_revealed:2");
    engine.start_all();
    first.crashed().await;
    // As if the last write had broken off.
    let written = fs::read(&path).unwrap();
    fs::write(&path, &written[..written.len() - 20]).unwrap();
    crash_at(&engine, Service::Scheduler, &["scheduler.files_named:2", "scheduler.sent"]).await;
    engine.drained().await;
    wait_for_file(&path, &joined(&sent)).await;
}

#[tokio::test]
async fn an_envelope_counts_its_messages() {
    let engine = running(&to_link(
        "folder: { path: out, envelope: true, messages_per_file: 3, gather: 2s, extension: '' }",
    ))
    .await;
    let sent = Message::series("A", 5);
    engine.drop_messages("in/a.hl7", &sent);
    eventually_eq("the files", 2, async || engine.files("out").len()).await;
    for (path, messages) in engine.files("out").iter().zip(sent.chunks(3)) {
        let file = Message(fs::read(path).unwrap());
        assert!(path.to_str().unwrap().rsplit('-').next().unwrap().len() == 8, "{path:?} has no extension");
        assert!(
            file.text().starts_with("FHS|^~\\&|") && file.field("BHS", 3) == messages[0].field("MSH", 4),
            "{file:?}"
        );
        assert!(file.0.ends_with(
            &[joined(messages), format!("BTS|{}\rFTS|1\r", messages.len()).into_bytes()].concat()
        ));
    }
}
