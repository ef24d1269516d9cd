use heptad_integration_tests::{Message, Service, control_ids};
use sqlx::Executor;
use sqlx::postgres::PgListener;

use super::{ONE_FEED, drop_into, feed, found, running};

#[tokio::test]
async fn after_load_is_called_once_for_each_message_in_order_through_a_crash() {
    let engine = running(&format!("{ONE_FEED}schemas: {{ ABC: {{ after_load: note }} }}")).await;
    engine
        .sql(
            "create table seen (n serial, control text);
             create procedure note(id uuid) language sql as $$
                 insert into seen (control) select MsgControl from ABC_HL7Data where MessageID = id;
                 select pg_advisory_xact_lock(7) from ABC_HL7Data where MessageID = id and MsgControl = 'A-100' $$",
        )
        .await;
    let mut gate = engine.pool().begin().await.unwrap();
    gate.execute("select pg_advisory_xact_lock(7)").await.unwrap();
    let messages = Message::series("A", 300);
    drop_into(&engine, "in", &messages);
    engine.wait_for_count("pg_locks where locktype = 'advisory' and not granted", 1).await;
    engine.replica(Service::Store).kill().await;
    gate.commit().await.unwrap();
    engine.start(Service::Store);
    engine.drained().await;

    assert_eq!(engine.sql("select control from seen order by n").await, control_ids(&messages));
    assert_eq!(engine.sql("select distinct Processed from ABC_HL7Data").await, ["0"]);
}

#[tokio::test]
async fn a_failed_call_marks_its_row_blocks_nothing_and_can_be_repeated() {
    let engine =
        running(&format!("{ONE_FEED}schemas: {{ ABC: {{ after_load: import, after_load_timeout: 2s }} }}"))
            .await;
    feed(&engine, &[Message::adt("EARLY", "P1")]).await;
    let procedure = |faults| {
        format!(
            "create or replace procedure import(id uuid) language plpgsql as $$
             declare control text := (select MsgControl from ABC_HL7Data where MessageID = id);
             begin {faults} update ABC_HL7Data set Processed = 1 where MessageID = id; end $$"
        )
    };
    let faults = "if control = 'RAISES' then raise exception 'no bed'; end if;
                  if control = 'HANGS' then perform pg_sleep(600); end if;
                  if control = 'COMMITS' then commit; end if;";
    engine.sql(&procedure(faults)).await;
    feed(&engine, &["RAISES", "HANGS", "COMMITS", "FINE"].map(|control| Message::adt(control, "P1"))).await;

    let rows =
        "select concat_ws(' ', MsgControl, Processed, StatusMessage) from ABC_HL7Data order by DateLoaded";
    assert_eq!(
        engine.sql(rows).await,
        [
            "EARLY 999 there is no procedure import(uuid)",
            "RAISES 999 no bed",
            "HANGS 999 canceling statement due to statement timeout",
            "COMMITS 1",
            "FINE 1"
        ]
    );
    engine.sql(&procedure("")).await;
    assert_eq!(engine.json(&["messages", "call-again", "abc"]).await["calls"], 3);
    engine.drained().await;
    assert_eq!(engine.sql(rows).await, ["EARLY 1", "RAISES 1", "HANGS 1", "COMMITS 1", "FINE 1"]);
}

#[tokio::test]
async fn what_sql_submits_goes_out_once_if_its_transaction_commits() {
    let engine = running(ONE_FEED).await;
    let mut listener = PgListener::connect_with(engine.pool()).await.unwrap();
    listener.listen("abc_loaded").await.unwrap();
    engine.replica(Service::Store).stop().await;
    let crashing = engine.start_until(Service::Store, "store.outbox_published");

    let latin = "MSH|^~\\&|DB||||20260105||ADT^A31|KEPT|P|2.5||||||8859/1\nPID|1||P1||Léa";
    engine
        .sql(&format!("begin; select ABC_Submit('{}'); rollback", Message::adt("UNDONE", "P1").text()))
        .await;
    engine.sql(&format!("select ABC_Submit('{latin}')")).await;
    assert!(
        engine
            .try_sql("select ABC_Submit('hello')")
            .await
            .unwrap_err()
            .to_string()
            .contains("starts with MSH")
    );
    crashing.crashed().await;
    engine.start(Service::Store);
    engine.drained().await;

    assert_eq!(
        engine.sql("select MsgControl, Inbound, Outbound, LoadCount, Source from ABC_HL7Data").await,
        ["KEPT|0|1|1|sql"]
    );
    assert_eq!(found(&engine, &[], "state").await, ["delivered"]);
    let [file] = &engine.files("out")[..] else { panic!("{:?}", engine.files("out")) };
    assert!(std::fs::read(file).unwrap().ends_with(b"8859/1\rPID|1||P1||L\xe9a\r"));
    assert_eq!(listener.recv().await.unwrap().channel(), "abc_loaded");
}
