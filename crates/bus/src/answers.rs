//! Carries answers back to the replica that holds their sender, on plain subjects. Nothing here is durable.

use async_nats::Subscriber;
use bytes::BytesMut;
use futures::StreamExt;
use heptad_proto::v1::Answer;
use prost::Message as _;

use crate::error::Doing;
use crate::{Bus, Error};

/// Well within the default `max_payload` of NATS.
const PIECE_BYTES: usize = 512 << 10;

pub struct AwaitedAnswer(Subscriber);

fn subject(receipt_id: &[u8]) -> String {
    format!("heptad.answer.{}", uuid::Uuid::from_slice(receipt_id).unwrap_or_default().simple())
}

impl Bus {
    /// Call it before the receipt is published, so that no answer can come first.
    pub async fn await_answer(&self, receipt_id: &[u8]) -> Result<AwaitedAnswer, Error> {
        self.client().subscribe(subject(receipt_id)).await.map(AwaitedAnswer).doing("listen for an answer")
    }

    /// If it is lost, the sender's wait runs out.
    pub async fn send_answer(&self, receipt_id: &[u8], mut answer: Answer) {
        let mut rest = std::mem::take(&mut answer.body);
        let total = rest.len() as u64;
        loop {
            let body = rest.split_to(rest.len().min(PIECE_BYTES));
            let piece = Answer { body, bytes_in_all: total, ..answer.clone() };
            let sent = self.client().publish(subject(receipt_id), piece.encode_to_vec().into()).await;
            if sent.is_err() || rest.is_empty() {
                return;
            }
        }
    }
}

impl AwaitedAnswer {
    /// The first that comes. It waits for ever if a piece of that one is lost, since half an answer is none.
    pub async fn arrival(mut self) -> Answer {
        let (mut body, mut expected) = (BytesMut::new(), None);
        while let Some(Ok(piece)) = self.0.next().await.map(|message| Answer::decode(message.payload)) {
            if *expected.get_or_insert(piece.bytes_in_all) != piece.bytes_in_all {
                break;
            }
            body.extend_from_slice(&piece.body);
            if body.len() as u64 == piece.bytes_in_all {
                return Answer { body: body.freeze(), ..piece };
            }
        }
        std::future::pending().await
    }
}
