use heptad_integration_tests::{Message, Service};

use super::{ONE_FEED, drop_into, feed, found, problems, running};

#[tokio::test]
async fn standard_fields_views_and_functions_work_from_the_start() {
    let engine = running(ONE_FEED).await;
    let unfilled =
        "select PID_F29_C1, PV1_F44_C1, OBR_F25_C1, OBX_RESULTDATA, IN1_F36_C1 from ABC_Segment_PID_A,
                    ABC_Segment_PV1_A, ABC_Segment_OBR_A, ABC_Segment_OBX_A, ABC_Segment_IN1_A";
    assert!(engine.sql(unfilled).await.is_empty());
    let comment = "select col_description(attrelid, attnum) from pg_attribute
                   where attrelid = 'ABC_Segment_PID_A'::regclass and attname = 'pid_f5_c2'";
    assert_eq!(engine.sql(comment).await, ["Patient Name: Given Name"]);

    let second_id = "P1^^^EXAMPLE^MR~X\\T\\9&sub^^^OTHER^PI";
    feed(
        &engine,
        &[Message::oru("C1", "P1")
            .replacing("P1^^^EXAMPLE^MR", second_id)
            .with("NTE|1||A \\XC3A9\\ \\H\\b\\")],
    )
    .await;
    let row =
        "select MsgControl, PartnerAPP, MsgType, MsgEvent, LoadCount, Inbound, Outbound, Loaded, Processed,
               Warnings, SegmentCount, MessageSize = octet_length(HL7Message) from ABC_HL7Data";
    assert_eq!(engine.sql(row).await, ["C1|LAB|EXAMPLE|HEPTAD|EXAMPLE|ORU|R01|ORU|R01|1|1|0|1|0|0|6|t"]);
    let manifest = "select concat(SegmentIDX, SegmentName, ParentIDX) from ABC_MessageManifest where SegmentIDX > 3 order by 1";
    assert_eq!(engine.sql(manifest).await, ["4OBX3", "5OBX3", "6NTE5"]);
    assert_eq!(
        engine.sql("select patient_name_family, date_time_of_birth from ABC_PID").await,
        ["TEST|19700101"]
    );

    for (path, value) in [
        ("MSH-1", "|"),
        ("MSH-9.2", "R01"),
        ("pid-3", "P1"),
        ("PID-3[2].1", "X&9"),
        ("PID-3[2].1.2", "sub"),
        ("PID-3[3]", "none"),
        ("OBX[2]-5[2]", "5 µmol"),
        ("NTE-3", "A é \\H\\b\\"),
        ("ZZZ-1", "none"),
    ] {
        let query = format!("select coalesce(hl7_value(HL7Message, '{path}'), 'none') from ABC_HL7Data");
        assert_eq!(engine.sql(&query).await, [value], "{path}");
    }
    for (typed, utc) in [
        ("2026", "2026-01-01 05:00:00"),
        ("20260705", "2026-07-05 04:00:00"),
        ("202601050815+0530", "2026-01-05 02:45:00"),
        ("20260105081559.25-0100", "2026-01-05 09:15:59.25"),
        ("20260230", "none"),
        ("\"\"", "none"),
    ] {
        let query = format!(
            "select coalesce((hl7_timestamp('{typed}', 'America/New_York') at time zone 'UTC')::text, 'none')"
        );
        assert_eq!(engine.sql(&query).await, [utc], "{typed}");
    }
}

#[tokio::test]
async fn no_message_breaks_a_load() {
    let engine = running(ONE_FEED).await;
    let values =
        |count: usize, separator| (1..=count).map(|n| format!("{n:023}")).collect::<Vec<_>>().join(separator);
    let long_id = |end| format!("{}{end}", values(300, "x"));
    feed(
        &engine,
        &[
            Message::adt("WIDE", "P1").with(&format!("ZWI|{}", values(4000, "|"))),
            Message::adt("DEEP", "P1").with(&format!("ZDE|{}", values(120, "^"))),
            Message::adt("ODD", "P1").with("Z\"; drop table x|1").with("zlc|lower"),
            Message::adt("NUL", "P1").replacing("TEST^", "TE\0ST^").with("NTE|1||a\\X00\\b"),
            Message::adt(&long_id("A"), &values(300, "y"))
                .replacing("|REG|", &format!("|{}|", values(500, "z"))),
            Message::adt(&long_id("B"), "P1"),
            Message::adt(&long_id("C"), "P1"),
        ],
    )
    .await;

    let rows = "select left(MsgControl, 4), Loaded, Warnings, LoadCount from ABC_HL7Data order by DateLoaded";
    assert_eq!(
        engine.sql(rows).await,
        ["WIDE|1|1|1", "DEEP|1|1|1", "ODD|1|1|1", "NUL|1|1|1", "0000|1|1|1", "0000|1|1|1", "0000|1|1|1"]
    );
    let cells = "select ZWI_F1_C1::int, ZWI_F500_C1::int, ZDE_F1_C100::int, ZLC_F1_C1, NTE_F3_C1
                 from ABC_Segment_ZWI_A, ABC_Segment_ZWI_B, ABC_Segment_ZDE_A, ABC_Segment_ZLC_A, ABC_Segment_NTE_A";
    assert_eq!(engine.sql(cells).await, ["1|500|100|lower|ab"]);
    let kept =
        "select position('\\x00'::bytea in OriginalBytes) > 0 from ABC_HL7Data where MsgControl = 'NUL'";
    assert_eq!(engine.sql(kept).await, ["t"]);
    assert_eq!(engine.files("out").len(), 7);
}

#[tokio::test]
async fn junk_segment_names_run_out_and_standard_ones_still_load() {
    let engine = running(ONE_FEED).await;
    let junk = (0..800).map(|n| format!("{}{:02}|x", char::from(b'J' + (n / 100) as u8), n % 100));
    feed(&engine, &[Message::adt("JUNK", "P1").with(&junk.collect::<Vec<_>>().join("\r"))]).await;
    feed(&engine, &[Message::adt("REAL", "P1").with("RXE||DRUG")]).await;

    let names = "select count(*) from pg_tables where tablename like 'abc\\_segment\\_%\\_a'";
    assert_eq!(engine.sql(names).await, ["701"]);
    let rows = "select MsgControl, Loaded, Warnings, SegmentCount from ABC_HL7Data order by DateLoaded";
    assert_eq!(engine.sql(rows).await, ["JUNK|1|1|804", "REAL|1|0|5"]);
    assert_eq!(engine.sql("select give_code from ABC_RXE").await, ["DRUG"]);
}

#[tokio::test]
async fn replicas_grow_the_same_tables_side_by_side() {
    let sources: String = (0..4)
        .map(|n| format!("  s{n}: {{ folder: {{ path: in{n}, poll: 100ms }}, schema: ABC }}\n"))
        .collect();
    let engine = heptad_integration_tests::Engine::new(&format!("sources:\n{sources}")).await;
    engine.start(Service::Store);
    engine.start(Service::Store);
    engine.start_all();
    engine.drained().await;
    for round in 1..=5 {
        for source in 0..4 {
            let segment = format!("ZGR{}v", "|".repeat(round * 4 + source));
            drop_into(
                &engine,
                &format!("in{source}"),
                &[Message::adt(&format!("{round}-{source}"), "P1").with(&segment)],
            );
        }
        engine.wait_for_count("ABC_HL7Data where Loaded = 1", round * 4).await;
    }
    let filled =
        "select count(*) from ABC_Segment_ZGR_A row, jsonb_each_text(to_jsonb(row)) where value = 'v'";
    assert_eq!(engine.sql(filled).await, ["20"]);
}

#[tokio::test]
async fn a_message_that_a_trigger_refuses_is_parked_and_the_rest_load() {
    let engine = running(ONE_FEED).await;
    engine
        .sql(
            "create function refuse() returns trigger language plpgsql as
             $$ begin raise exception 'no such patient as %', new.PID_F3_C1; end $$;
             create trigger picky before insert on ABC_Segment_PID_A for each row
             when (new.PID_F3_C1 = 'UNKNOWN') execute function refuse()",
        )
        .await;
    let mut messages = Message::series("T", 40);
    messages[25] = Message::adt("BAD", "UNKNOWN");
    feed(&engine, &messages).await;

    assert_eq!(engine.sql("select count(*) from ABC_HL7Data where Loaded = 1").await, ["39"]);
    assert_eq!(engine.files("out").len(), 39);
    assert_eq!(
        found(&engine, &["--state", "parked"], "reason").await,
        ["Postgres refused it: no such patient as UNKNOWN"]
    );
    assert!(problems(&engine).await.contains("1 message(s) were refused by Postgres"));
    assert!(!engine.logs().contains("UNKNOWN"));

    engine.sql("drop trigger picky on ABC_Segment_PID_A").await;
    engine.run(&["messages", "resend", &found(&engine, &["BAD"], "receipt_id").await[0]]).await;
    engine.drained().await;
    assert_eq!(found(&engine, &["BAD"], "state").await, ["resent", "delivered"]);
    assert_eq!(engine.sql("select count(*) from ABC_Segment_PID_A").await, ["40"]);
    assert_eq!(problems(&engine).await, "");
}
