use heptad_integration_tests::{Engine, Message, Receiver, Reply, free_address};

use super::{ONE_FEED, drop_into, feed, found, running};

/// The tables in which some row holds `text`, as text or as bytes.
async fn tables_holding(engine: &Engine, text: &str) -> Vec<String> {
    let query = format!(
        "select tablename from pg_tables where schemaname = current_schema()
         and query_to_xml(format('select from %I t where t::text ~ %L limit 1', tablename,
             '{text}|' || encode('{text}', 'hex')), false, true, '')::text <> '' order by 1"
    );
    engine.sql(&query).await
}

#[tokio::test]
async fn keep_prunes_what_is_finished_and_nothing_undelivered_or_parked() {
    let refusing = Receiver::start().await;
    refusing.script(|_| Reply::Ack("AE"));
    let engine = running(&format!(
        "schemas: {{ ABC: {{ keep: 1s }} }}
sources:
  lab: {{ folder: {{ path: in, poll: 100ms }}, schema: ABC }}
  other: {{ folder: {{ path: other, poll: 100ms }}, schema: XYZ }}
links:
  out: {{ folder: {{ path: out }} }}
  down: {{ mllp: {{ address: '{}' }} }}
  refusing: {{ mllp: {{ address: '{}' }} }}
destinations:
  all: {{ link: out }}
  waits: {{ match: {{ MSH-10: WAITS }}, link: down }}
  parks: {{ match: {{ MSH-10: PARKS }}, link: refusing }}",
        free_address(),
        refusing.address()
    ))
    .await;
    drop_into(&engine, "other", &[Message::adt("ELSEWHERE", "P1")]);
    let spared = [Message::adt("WAITS", "P1"), Message::adt("PARKS", "P1")];
    let revised = [Message::oru("GONE-1", "P2").with("ZZZ|GONE")];
    drop_into(&engine, "in", &[&spared[..], &revised, &Message::series("GONE", 600)].concat());
    heptad_integration_tests::eventually_eq("the files delivered", 604, async || engine.files("out").len())
        .await;

    engine
        .wait_for_rows("select control_id from heptad_journal order by 1", &["ELSEWHERE", "PARKS", "WAITS"])
        .await;
    assert_eq!(tables_holding(&engine, "GONE").await, [""; 0]);
    let left = "select (select count(*) from ABC_MessageManifest), (select count(*) from ABC_Segment_OBX_A),
                (select count(*) from heptad_deliveries)";
    assert_eq!(engine.sql(left).await, ["8|0|5"]);
}

#[tokio::test]
async fn erasing_a_patient_leaves_no_trace_and_spares_everyone_else() {
    let engine =
        running(&ONE_FEED.replace("link: out", "link: out, transform: [set: { path: MSH-5, value: X }]"))
            .await;
    let of_patient = |message: Message| message.replacing("TEST^", "FORGOTTEN^");
    let namesake = Message::adt("C4", "N77^^^ELSEWHERE^MR~N78");
    let reuses_control_id = Message::adt("C1", "P2");
    feed(
        &engine,
        &[
            of_patient(Message::adt("C1", "N77")),
            reuses_control_id,
            of_patient(Message::oru("C2", "N77")),
            namesake,
        ],
    )
    .await;
    engine.write("in/bad.hl7", [&of_patient(Message::adt("C3", "N77")).0[..], b"NTE|1||\xff\r"].concat());
    engine.drained().await;

    assert!(engine.refused(&["messages", "erase", "N77", "--yes"]).await.contains("(ELSEWHERE, EXAMPLE)"));
    let erase = ["messages", "erase", "N77", "--authority", "EXAMPLE"];
    assert!(engine.run(&erase).await.contains("would erase 3 messages"));
    assert!(tables_holding(&engine, "FORGOTTEN").await.len() >= 5);
    assert!(engine.run(&[&erase[..], &["--yes"]].concat()).await.contains("backups"));

    assert_eq!(tables_holding(&engine, "FORGOTTEN").await, [""; 0]);
    assert_eq!(found(&engine, &[], "patient_id").await, ["P2", "N77"]);
    assert_eq!(engine.sql("select MsgControl from ABC_HL7Data order by 1").await, ["C1", "C4"]);
}
