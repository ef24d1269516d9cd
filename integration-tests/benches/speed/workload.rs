use std::path::Path;

use heptad_hl7::{Piece, ReadOptions};
use heptad_integration_tests::Message;

/// Messages that are cycled through, each time with another control id.
pub struct Workload(Vec<String>);

impl Workload {
    /// Simulated Hospital's 1,013 messages if `HL7_CORPUS` has them, and otherwise the tests' short ones.
    pub fn find() -> Self {
        let Some(corpus) = std::env::var_os("HL7_CORPUS") else {
            eprintln!(
                "HL7_CORPUS is not set, so the messages are a third the size of the published figures'"
            );
            return Self(
                Message::series("T", 1000).iter().map(|message| message.text().into_owned()).collect(),
            );
        };
        let file = std::fs::read(Path::new(&corpus).join("google+simhospital/messages.hl7")).unwrap();
        let texts =
            heptad_hl7::split(&file, ReadOptions::default()).into_iter().filter_map(|piece| match piece {
                Piece::Message(message) => Some(message.text().into_owned()),
                _ => None,
            });
        Self(texts.collect())
    }

    pub fn messages(&self, tag: &str, count: usize) -> impl Iterator<Item = Message> {
        self.0.iter().cycle().zip(1..=count).map(move |(template, number)| {
            let control_id = format!("{tag}-{number}");
            let mut fields: Vec<&str> = template.splitn(11, '|').collect();
            fields[9] = &control_id;
            Message(fields.join("|").into_bytes())
        })
    }
}
