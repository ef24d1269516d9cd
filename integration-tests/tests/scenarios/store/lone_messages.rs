//! Messages that come one by one are loaded by another statement than a file's. Nobody must be able to tell.

use std::net::SocketAddr;

use heptad_integration_tests::{Engine, Message, Sender, control_ids, free_address};

use super::{drop_into, running};

const FEEDS: usize = 8;

/// The sockets feed the schema ONE, and the folder feeds MANY.
async fn hospital() -> (Engine, Vec<SocketAddr>) {
    let sockets = Vec::from_iter((0..FEEDS).map(|_| free_address()));
    let source = |(n, socket)| format!("\n  s{n}: {{ mllp: {{ listen: '{socket}' }}, schema: ONE }}");
    let sources = String::from_iter(sockets.iter().enumerate().map(source));
    let folder = "files: { folder: { path: in, poll: 100ms, min_size: 1 }, schema: MANY }";
    (running(&format!("sources:\n  {folder}{sources}")).await, sockets)
}

fn varied(tag: &str, count: usize) -> Vec<Message> {
    let message = |n: usize| match n % 4 {
        0 => Message::adt(&format!("{tag}{n}"), "P1"),
        1 => Message::oru(&format!("{tag}{n}"), "P2"),
        2 => Message::oru(&format!("{tag}{n}"), "P3").with(r#"NTE|1||{"a",'b'} NULL \T\ é~second^part"#),
        _ => Message::adt(&format!("{tag}{n}"), "P4").with(r#"ZZ1|NULL||""|^^last&sub"#),
    };
    (0..count).map(message).collect()
}

/// Each row of each of a schema's tables, without what differs between any two loads.
async fn rows(engine: &Engine, schema: &str) -> Vec<String> {
    let mut all = Vec::new();
    let tables = format!("select tablename from pg_tables where tablename ~* '^{schema}_' order by 1");
    for table in engine.sql(&tables).await {
        let rows = format!(
            "select control, jsonb_strip_nulls(to_jsonb(t) - '{{messageid,dateloaded,lastloaded,lastrouted,source}}'::text[])::text
             from {table} t join (select MessageID, MsgControl as control from {schema}_HL7Data) data using (MessageID)
             order by 1, 2"
        );
        all.extend(engine.sql(&rows).await);
    }
    all
}

async fn has_used_one_statement(engine: &Engine) -> bool {
    let last =
        "select pid from pg_stat_activity where datname = current_database() and query like 'WITH offered%'";
    !engine.sql(last).await.is_empty()
}

#[tokio::test]
async fn lone_messages_of_many_feeds_give_the_rows_that_a_file_gives() {
    let (engine, sockets) = hospital().await;
    let shares = Vec::from_iter((0..FEEDS).map(|feed| varied(&format!("F{feed}-"), 12)));
    for half in [0..4, 4..12] {
        let feeds = sockets.iter().zip(&shares);
        futures::future::join_all(
            feeds.map(|(socket, share)| Sender::send_all(*socket, &share[half.clone()])),
        )
        .await;
        engine.drained().await;
    }
    drop_into(&engine, "in", &shares.concat());
    engine.drained().await;

    assert!(has_used_one_statement(&engine).await);
    assert_eq!(engine.sql("select count(*) from ONE_HL7Data").await, [(FEEDS * 12).to_string()]);
    assert_eq!(rows(&engine, "ONE").await, rows(&engine, "MANY").await);
    let order = "select string_agg(control_id, ' ' order by stored_at, serial) from heptad_receipts where source = 's0'";
    assert_eq!(engine.sql(order).await, [control_ids(&shares[0]).join(" ")]);
}

#[tokio::test]
async fn a_message_that_comes_on_every_feed_at_once_is_stored_once() {
    let (engine, sockets) = hospital().await;
    Sender::send_all(sockets[0], &varied("FIRST", 4)).await;
    engine.drained().await;
    let same = varied("SAME", 10);
    futures::future::join_all(sockets.iter().map(|socket| Sender::send_all(*socket, &same))).await;
    engine.drained().await;

    let loads =
        "select count(*), min(LoadCount), max(LoadCount) from ONE_HL7Data where MsgControl like 'SAME%'";
    assert_eq!(engine.sql(loads).await, [format!("10|{FEEDS}|{FEEDS}")]);
    assert_eq!(engine.sql("select count(*) from ONE_Segment_PID_A").await, ["14"]);
}
