use heptad_integration_tests::{Engine, Message, Service};

use super::{ONE_FEED, drop_into, feed, found, problems, receipts, running};

#[tokio::test]
async fn one_file_dropped_1001_times_is_one_row_across_sources_and_replicas() {
    let engine = Engine::new(
        "
         sources:
           a: { folder: { path: a, poll: 100ms }, schema: ABC }
           b: { folder: { path: b, poll: 100ms }, schema: abc }
           other: { folder: { path: other, poll: 100ms }, schema: XYZ }
           unchecked: { folder: { path: unchecked, poll: 100ms }, schema: XYZ, check_duplicates: false }",
    )
    .await;
    engine.start(Service::Store);
    engine.start(Service::Store);
    engine.start_all();
    engine.drained().await;
    let message = [Message::oru("SAME", "P1")];
    (0..1001).for_each(|n| drop_into(&engine, ["a", "b"][n % 2], &message));
    drop_into(&engine, "other", &[message[0].clone(), Message::adt("", "P1"), Message::adt("", "P1")]);
    drop_into(&engine, "unchecked", &[message[0].clone(), message[0].clone()]);
    engine.drained().await;

    assert_eq!(
        engine.sql("select LoadCount, LastLoaded > DateLoaded, Warnings from ABC_HL7Data").await,
        ["1001|t|0"]
    );
    let rows = "select (select count(*) from ABC_MessageManifest), (select count(*) from ABC_Segment_OBX_A)";
    assert_eq!(engine.sql(rows).await, ["5|2"]);
    assert_eq!(engine.sql("select count(*), max(LoadCount) from XYZ_HL7Data").await, ["5|1"]);
}

#[tokio::test]
async fn a_changed_duplicate_replaces_the_row_and_the_earlier_one_stays_findable() {
    let engine = running(ONE_FEED).await;
    let first = Message::oru("C1", "P1").with("ZOL|old");
    let later = first.replacing("20260105101000", "20260106000000");
    let corrected = Message::oru("C1", "P1").replacing("|139|", "|141|");
    let stranger = Message::oru("C1", "P2");
    let row = "select LoadCount, Revision, Warnings, Processed from ABC_HL7Data";

    feed(&engine, std::slice::from_ref(&first)).await;
    let id = engine.sql("update ABC_HL7Data set Processed = 1 returning MessageID").await;
    feed(&engine, std::slice::from_ref(&later)).await;
    assert_eq!(engine.sql(row).await, ["2|1|0|1"]);
    assert_eq!(engine.sql("select MSH_F7_C1 from ABC_Segment_MSH_A").await, ["20260106000000"]);
    assert!(engine.sql("select from ABC_HL7History").await.is_empty());

    feed(&engine, &[corrected.clone(), stranger.clone()]).await;
    assert_eq!(engine.sql(row).await, ["4|3|2|0"]);
    assert_eq!(engine.sql("select MessageID from ABC_HL7Data").await, id);
    assert_eq!(
        engine.sql("select Revision, PatientID from ABC_HL7History order by 1").await,
        ["1|P1", "2|P1"]
    );
    let cells = "select PID_F3_C1, (select count(*) from ABC_Segment_ZOL_A), (select count(*) from ABC_MessageManifest)
                 from ABC_Segment_PID_A";
    assert_eq!(engine.sql(cells).await, ["P2|0|5"]);

    let sent = [first, later, corrected, stranger].map(|message| message.text().into_owned());
    assert_eq!(found(&engine, &["C1"], "body").await, sent);
    assert_eq!(found(&engine, &["--patient", "P1"], "state").await, ["delivered"; 3]);
    assert_eq!(receipts(&engine, &["--other-patient"]).await.len(), 1);
    assert!(problems(&engine).await.contains("replaced another patient's"));
}

#[tokio::test]
async fn drop_repeats_drops_only_unchanged_ones() {
    let engine = running(&ONE_FEED.replace("schema: ABC", "schema: ABC, drop_repeats: 10m")).await;
    let message = Message::adt("C1", "P1");
    feed(&engine, &[message.clone(), message.clone()]).await;
    feed(&engine, &[message.replacing("081500||", "091500||"), message.replacing("WARD4", "WARD5")]).await;

    assert_eq!(found(&engine, &[], "state").await, ["delivered", "duplicate", "duplicate", "delivered"]);
    assert_eq!(engine.files("out").len(), 2);
    assert_eq!(engine.sql("select LoadCount from ABC_HL7Data").await, ["4"]);
}
