use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime};

use heptad_integration_tests::{Engine, Message, Service, Signal, control_ids, eventually_eq};

use super::{expect_receipts, expect_status, loading, stored};

const HOUR: Duration = Duration::from_secs(3600);

fn adt(control_id: &str) -> Vec<u8> {
    Message::adt(control_id, "P1").0
}

/// Writes a file whose one message has the file's stem as its control id.
fn write_dated(engine: &Engine, name: &str, modified: SystemTime) {
    engine.write(name, adt(Path::new(name).file_stem().unwrap().to_str().unwrap()));
    File::open(engine.path(name)).unwrap().set_modified(modified).unwrap();
}

fn names(engine: &Engine, folder: &str) -> Vec<String> {
    engine.files(folder).iter().map(|path| path.file_name().unwrap().to_string_lossy().into_owned()).collect()
}

#[tokio::test]
async fn files_go_by_age_then_name_and_the_rest_are_left_and_counted() {
    let engine = Engine::new(
        "sources:
           old: { folder: { path: old } }
           new: { folder: { path: new, order: newest_first } }
           text: { folder: { path: old, extension: .TXT } }
           patient: { folder: { path: patient, min_age: 1h } }",
    )
    .await;
    let now = SystemTime::now();
    for folder in ["old", "new"] {
        for (name, hours) in [("d.hl7", 3), ("c.HL7", 2), ("b.Hl7", 2), ("a.hl7", 1)] {
            write_dated(&engine, &format!("{folder}/{name}"), now - HOUR * hours);
        }
    }
    write_dated(&engine, "old/future.hl7", now + HOUR);
    engine.write("old/text.txt", adt("text"));
    engine.write("old/other.tmp", adt("other"));
    engine.write("old/tiny.hl7", "MSH|^~\\&|");
    engine.write("patient/young.hl7", adt("young"));
    engine.start(Service::Ingest);
    engine.start(Service::Store);

    expect_receipts(&engine, "old", &["d", "b", "c", "a", "future"]).await;
    expect_receipts(&engine, "new", &["a", "b", "c", "d"]).await;
    expect_receipts(&engine, "text", &["text"]).await;
    expect_status(&engine, "old", "1 smaller than min_size, 1 hidden or with another extension").await;
    expect_status(&engine, "patient", "1 younger than min_age").await;
    assert_eq!(names(&engine, "old"), ["other.tmp", "tiny.hl7"]);
    let backlog = async || engine.status(Service::Ingest).await.backlog;
    eventually_eq("the backlog, which is the young file", Some(1), backlog).await;
}

#[tokio::test]
async fn a_file_that_cannot_be_opened_stops_only_its_own_source() {
    let engine = Engine::new(
        "sources: { lab: { folder: { path: lab, poll: 100ms } }, adt: { folder: { path: adt } } }",
    )
    .await;
    engine.write("lab/before.hl7", adt("before"));
    symlink("../elsewhere/file", engine.path("lab/blocked.hl7")).unwrap();
    write_dated(&engine, "lab/later.hl7", SystemTime::now() + Duration::from_millis(20));
    engine.start(Service::Ingest);
    engine.start(Service::Store);

    expect_status(&engine, "lab", "blocked.hl7").await;
    engine.write("adt/other.hl7", adt("other"));
    expect_receipts(&engine, "adt", &["other"]).await;
    expect_receipts(&engine, "lab", &["before"]).await;

    engine.write("elsewhere/file", adt("blocked"));
    expect_receipts(&engine, "lab", &["before", "blocked", "later"]).await;
}

#[tokio::test]
async fn an_upload_that_pauses_is_not_taken_until_it_is_whole() {
    let engine = Engine::new(
        "sources:
           open: { folder: { path: open, min_age: 0 } }
           marked: { folder: { path: marked, marker: done } }",
    )
    .await;
    let message = adt("whole");
    let (start, end) = message.split_at(100);
    engine.write("open/x.hl7", start);
    let mut upload = File::options().append(true).open(engine.path("open/x.hl7")).unwrap();
    engine.write("marked/x.hl7", start);
    engine.start(Service::Ingest);
    engine.start(Service::Store);
    expect_status(&engine, "open", "1 still being written").await;
    expect_status(&engine, "marked", "1 without a marker").await;

    upload.write_all(end).unwrap();
    drop(upload);
    engine.write("marked/x.hl7", &message);
    engine.write("marked/x.hl7.DONE", "");
    stored(&engine).await;
    assert_eq!(engine.sql("select size from heptad_receipts").await, vec![message.len().to_string(); 2]);
    assert!(engine.files("marked").is_empty());
}

#[tokio::test]
async fn a_file_that_grows_after_it_was_claimed_is_read_to_its_new_end() {
    let engine = Engine::new("sources: { lab: { folder: { path: in, min_age: 0 } } }").await;
    engine.write("in/x.hl7", [adt("1"), adt("2")].concat());
    fs::hard_link(engine.path("in/x.hl7"), engine.path("uploader")).unwrap();
    let ingest = engine.start_until(Service::Ingest, "ingest.file_published:1:freeze");
    engine.start(Service::Store);
    expect_receipts(&engine, "lab", &["1", "2"]).await;
    ingest.logged("reached failpoint").await;
    assert_eq!(fs::metadata(engine.path("uploader")).unwrap().nlink(), 2, "the file is still claimed");

    File::options().append(true).open(engine.path("uploader")).unwrap().write_all(&adt("3")).unwrap();
    heptad_integration_tests::eventually("the report of the change", async || {
        ingest.signal(Signal::CONT);
        ingest.log().contains("changed after it was claimed").then_some(()).ok_or("no report")
    })
    .await;
    stored(&engine).await;
    expect_receipts(&engine, "lab", &["1", "2", "3"]).await;
}

#[tokio::test]
async fn finished_files_are_archived_without_overwriting_and_others_are_kept_aside() {
    // Shared memory is a file system of its own.
    let far = tempfile::tempdir_in("/dev/shm").unwrap();
    let engine = loading(&format!(
        "sources:
           near: {{ folder: {{ path: near, archive: archive }} }}
           far: {{ folder: {{ path: far, archive: {} }} }}",
        far.path().display()
    ))
    .await;
    let letter = "Dear colleague, this file holds a letter and no HL7 at all.\n";
    engine.write("near/letter.hl7", letter);
    for control_id in ["1", "2"] {
        engine.write("near/x.hl7", adt(control_id));
        engine.write("far/x.hl7", adt(control_id));
        stored(&engine).await;
    }

    for archive in [&engine.path("archive"), far.path()] {
        let days = fs::read_dir(archive).unwrap().map(|day| day.unwrap().path());
        let files = days.flat_map(|day| engine.files(day.to_str().unwrap()));
        let mut archived: Vec<_> = files.map(|file| fs::read(file).unwrap()).collect();
        archived.sort();
        assert_eq!(archived, [adt("1"), adt("2")]);
    }
    let kept = |name| fs::read_to_string(engine.path("near/rejected").join(name)).unwrap();
    assert_eq!(kept("letter.hl7"), letter);
    assert!(kept("letter.hl7.reason").contains("no readable message"));
    expect_receipts(&engine, "near", &["rejected", "1", "2"]).await;
}

#[tokio::test]
async fn a_crash_in_mid_file_resumes_without_doubling() {
    let engine = Engine::new("sources: { lab: { folder: { path: in }, check_duplicates: false } }").await;
    let note = format!("NTE|1||{}", "x".repeat(20_000));
    let messages: Vec<Message> =
        Message::series("A", 200).iter().map(|message| message.with(&note)).collect();
    engine.drop_messages("in/long.hl7", &messages);
    engine.start(Service::Store);
    engine.start_until(Service::Ingest, "ingest.file_published:3").crashed().await;

    engine.start(Service::Ingest);
    stored(&engine).await;
    expect_receipts(&engine, "lab", &control_ids(&messages)).await;
    let read_again = engine.status(Service::Ingest).await.handled;
    assert!(read_again < 150, "the second owner published {read_again} messages");
}

#[tokio::test]
async fn files_and_settings_saved_on_windows_load_like_clean_ones() {
    let utf_16 = |text: &str| -> Vec<u8> {
        format!("\u{FEFF}{}", text.replace(['\r', '\n'], "\r\n"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect()
    };
    let engine = Engine::new("").await;
    engine.write(
        "heptad.yaml",
        utf_16("sources:\n  lab:\n    folder:\n      path: in\n    check_duplicates: false\n"),
    );
    let message = Message::oru("1", "P1").text().into_owned();
    engine.write("in/clean.hl7", &message);
    engine.write("in/notepad.hl7", utf_16(&format!("Export\r\r{message}")));
    engine.write(
        "in/joined.hl7",
        [format!("\u{FEFF}{}", message.replace('\r', "\r\n")).into(), utf_16(&message)].concat(),
    );
    engine.write("in/miscounted.hl7", format!("BHS|^~\\&\r{message}BTS|2\r"));
    engine.start(Service::Ingest);
    engine.start(Service::Store);

    stored(&engine).await;
    assert_eq!(engine.sql("select HL7Message from HL7_HL7Data").await, vec![message; 5]);
    let warned = engine.sql("select StatusMessage from HL7_HL7Data where Warnings > 0").await;
    assert!(matches!(&warned[..], [only] if only.contains("BTS-1 counts 2 messages")), "{warned:?}");
}
