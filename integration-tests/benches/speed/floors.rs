//! What the same work costs with no engine in between.

use std::time::Instant;

use futures::TryStreamExt;
use heptad_integration_tests::{Kind, Message, Receiver, Sender};

use crate::rig::Rig;

/// Seconds to load the rows that the engine has written, the journal's included, into the same emptied
/// tables: by binary COPY of the columns in use, on one connection, with one commit a table.
pub async fn copy(rig: &Rig) -> f64 {
    copy_tables(rig, "^(hl7_|heptad_(receipts|routings|deliveries)$)").await
}

/// The same for the tables whose names fit `pattern`.
pub async fn copy_tables(rig: &Rig, pattern: &str) -> f64 {
    let tables = &format!("select tablename from pg_tables where tablename ~ '{pattern}'");
    let mut connection = rig.servers.pool().acquire().await.unwrap();
    let mut dumps = Vec::new();
    for table in rig.servers.sql(tables).await {
        let counts = format!(
            "select string_agg(format('case when count(%I) > 0 then %1$L end', attname), ',') from pg_attribute
             where attrelid = '{table}'::regclass and attnum > 0"
        );
        let in_use =
            format!("select array_to_string(array[{}], ',') from {table}", rig.servers.sql(&counts).await[0]);
        let columns = rig.servers.sql(&in_use).await.remove(0);
        if !columns.is_empty() {
            let rows =
                connection.copy_out_raw(&format!("copy {table} ({columns}) to stdout (format binary)")).await;
            let bytes = rows.unwrap().try_fold(Vec::new(), async |mut all, row| {
                all.extend_from_slice(&row);
                Ok(all)
            });
            dumps
                .push((format!("copy {table} ({columns}) from stdin (format binary)"), bytes.await.unwrap()));
            rig.servers.sql(&format!("set client_min_messages = warning; truncate {table} cascade")).await;
        }
    }
    rig.settle().await;
    let began = Instant::now();
    for (statement, bytes) in &dumps {
        let mut copy = connection.copy_in_raw(statement).await.unwrap();
        for piece in bytes.chunks(256 << 10) {
            copy.send(piece).await.unwrap();
        }
        copy.finish().await.unwrap();
    }
    began.elapsed().as_secs_f64()
}

/// Seconds to send the messages to a receiver, waiting for each ACK.
pub async fn ping_pong(messages: &[Message]) -> f64 {
    let receiver = Receiver::start().await;
    let mut sender = Sender::connect(receiver.address()).await;
    let began = Instant::now();
    for message in messages {
        sender.send(message).await;
    }
    began.elapsed().as_secs_f64()
}

/// Seconds for each synced JetStream publish, one at a time.
pub async fn publishes(rig: &Rig, messages: &[Message]) -> Vec<f64> {
    let server: async_nats::ServerAddr = rig.servers.url(Kind::Nats).parse().unwrap();
    let (user, password) = (server.username().unwrap().to_owned(), server.password().unwrap().to_owned());
    let client =
        async_nats::ConnectOptions::with_user_and_password(user, password).connect(server).await.unwrap();
    let jetstream = async_nats::jetstream::new(client);
    jetstream.get_or_create_stream("FLOOR").await.unwrap();
    let mut waits = Vec::new();
    for message in messages {
        let began = Instant::now();
        jetstream.publish("FLOOR", message.0.clone().into()).await.unwrap().await.unwrap();
        waits.push(began.elapsed().as_secs_f64());
    }
    waits
}

/// Seconds for each synced commit of one row that holds a message.
pub async fn commits(rig: &Rig, messages: &[Message]) -> Vec<f64> {
    rig.servers.sql("create table floor (body bytea)").await;
    let mut connection = rig.servers.pool().acquire().await.unwrap();
    let mut waits = Vec::new();
    for message in messages {
        let began = Instant::now();
        sqlx::query("insert into floor values ($1)")
            .bind(&message.0)
            .execute(&mut *connection)
            .await
            .unwrap();
        waits.push(began.elapsed().as_secs_f64());
    }
    waits
}
