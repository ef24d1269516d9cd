//! A user's session holds a lock for as long as it likes. Delivery goes on, and the tables catch up.

use heptad_integration_tests::{Engine, Message, eventually, eventually_eq};
use sqlx::{Executor, Postgres, Transaction};

use super::{ONE_FEED, drop_into, feed, found, problems, running};

async fn holding(engine: &Engine, statement: &'static str) -> Transaction<'static, Postgres> {
    let mut session = engine.pool().begin().await.unwrap();
    session.execute(statement).await.unwrap();
    session
}

async fn delivered_despite_the_lock(engine: &Engine, messages: &[Message]) {
    let expected = engine.files("out").len() + messages.len();
    drop_into(engine, "in", messages);
    eventually_eq("the files delivered", expected, async || engine.files("out").len()).await;
}

#[tokio::test]
async fn a_long_query_delays_only_the_cells_and_their_calls() {
    let engine = running(&format!("{ONE_FEED}schemas: {{ ABC: {{ after_load: note }} }}")).await;
    engine
        .sql(
            "create table seen (n serial, control text, pids bigint);
             create procedure note(id uuid) language sql as $$ insert into seen (control, pids)
             select MsgControl, (select count(*) from ABC_Segment_PID_A where MessageID = id) from ABC_HL7Data where MessageID = id $$",
        )
        .await;
    let report = holding(&engine, "select from ABC_Segment_PID_A").await;
    let beyond = Message::adt("NEW", "P1").replacing("19700101|F", &format!("19700101|F{}x", "|".repeat(70)));
    delivered_despite_the_lock(&engine, &[beyond, Message::adt("NEXT", "P2")]).await;
    assert_eq!(engine.sql("select Loaded from ABC_HL7Data where MsgControl = 'NEW'").await, ["0"]);
    eventually("the status names the wait", async || {
        let problems = problems(&engine).await;
        if problems.contains("messages of ABC wait") { Ok(()) } else { Err(problems) }
    })
    .await;

    report.commit().await.unwrap();
    engine.drained().await;
    assert_eq!(engine.sql("select Loaded, LoadCount from ABC_HL7Data").await, ["1|1", "1|1"]);
    assert_eq!(
        engine.sql("select count(*) from information_schema.columns where column_name = 'pid_f78_c1'").await,
        ["1"]
    );
    assert_eq!(engine.sql("select control, pids from seen order by n").await, ["NEW|1", "NEXT|1"]);
}

#[tokio::test]
async fn a_locked_row_or_table_is_brought_up_to_date_afterwards_in_order() {
    let engine = running(ONE_FEED).await;
    let in_ward = |ward| Message::adt("C1", "P1").replacing("WARD4", ward);
    feed(&engine, &[in_ward("W1")]).await;

    let worker = holding(&engine, "select from ABC_HL7Data for update").await;
    delivered_despite_the_lock(&engine, &[in_ward("W2"), Message::adt("C2", "P2")]).await;
    delivered_despite_the_lock(&engine, &[in_ward("W3")]).await;
    assert_eq!(
        engine.sql("select MsgControl, LoadCount, Loaded from ABC_HL7Data order by 1").await,
        ["C1|1|1", "C2|1|1"]
    );
    worker.commit().await.unwrap();
    engine.drained().await;

    let maintenance = holding(&engine, "lock table ABC_HL7Data").await;
    delivered_despite_the_lock(&engine, &[in_ward("W4"), Message::adt("C3", "P3")]).await;
    maintenance.commit().await.unwrap();
    feed(&engine, &[Message::adt("C4", "P4")]).await;

    let rows = "select MsgControl, LoadCount, PV1_F3_C1 from ABC_HL7Data join ABC_Segment_PV1_A using (MessageID) order by DateLoaded";
    assert_eq!(engine.sql(rows).await, ["C1|4|W4", "C2|1|WARD4", "C3|1|WARD4", "C4|1|WARD4"]);
    let history = "select hl7_value(HL7Message, 'PV1-3') from ABC_HL7History order by Revision";
    assert_eq!(engine.sql(history).await, ["W1", "W2", "W3"]);
    assert_eq!(
        found(&engine, &["C1"], "body").await,
        ["W1", "W2", "W3", "W4"].map(|ward| in_ward(ward).text().into_owned())
    );
    assert_eq!(engine.files("out").len(), 7);
}
