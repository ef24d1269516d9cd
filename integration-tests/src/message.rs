//! Messages to send. They are built and read here without the engine's parser, which is under test.

use std::borrow::Cow;
use std::fmt;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Message(pub Vec<u8>);

impl Message {
    /// Takes a segment from each line, without its indentation, and ends it with CR.
    pub fn new(lines: &str) -> Self {
        let segments = lines.split(['\r', '\n']).map(str::trim_start).filter(|line| !line.is_empty());
        Self(segments.flat_map(|segment| [segment, "\r"]).collect::<String>().into_bytes())
    }

    pub fn adt(control_id: &str, patient: &str) -> Self {
        Self::new(&format!(
            "MSH|^~\\&|REG|EXAMPLE|HEPTAD|EXAMPLE|20260105081500||ADT^A01|{control_id}|P|2.5
             EVN|A01|20260105081500
             PID|1||{patient}^^^EXAMPLE^MR||TEST^PATIENT||19700101|F
             PV1|1|I|WARD4^401^A"
        ))
    }

    pub fn oru(control_id: &str, patient: &str) -> Self {
        Self::new(&format!(
            "MSH|^~\\&|LAB|EXAMPLE|HEPTAD|EXAMPLE|20260105101000||ORU^R01|{control_id}|P|2.5
             PID|1||{patient}^^^EXAMPLE^MR||TEST^PATIENT||19700101|F
             OBR|1|P1|F1|LYTES^Electrolytes^L
             OBX|1|NM|NA^Sodium^L||139|mmol/L|135-145|N|||F
             OBX|2|TX|NOTE^Note^L||Salt \\T\\ water~5 µmol||||||F"
        ))
    }

    /// `TAG-1` to `TAG-count`: the odd ones ADT and the even ones ORU, for the patients `P0` to `P16`.
    pub fn series(tag: &str, count: usize) -> Vec<Self> {
        let build = |n: usize| if n % 2 == 1 { Self::adt } else { Self::oru };
        (1..=count).map(|n| build(n)(&format!("{tag}-{n}"), &format!("P{}", n % 17))).collect()
    }

    /// Replaces text, which must be there.
    #[must_use]
    pub fn replacing(&self, old: &str, new: &str) -> Self {
        assert!(self.text().contains(old), "{self:?} has no {old:?}");
        Self(self.text().replace(old, new).into_bytes())
    }

    /// Adds a segment at the end.
    #[must_use]
    pub fn with(&self, segment: &str) -> Self {
        Self([&self.0, segment.as_bytes(), b"\r"].concat())
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }

    /// A whole field of the first such segment, as sent; empty if there is none.
    pub fn field(&self, segment: &str, number: usize) -> String {
        let text = self.text();
        let line = text.split('\r').find(|line| line.starts_with(segment)).unwrap_or_default();
        // MSH-1 is the separator itself.
        line.split('|').nth(number - usize::from(segment == "MSH")).unwrap_or_default().to_owned()
    }

    pub fn control_id(&self) -> String {
        self.field("MSH", 10)
    }

    /// The acknowledgement that a receiver would send.
    pub fn ack(&self, code: &str) -> Self {
        let control_id = self.control_id();
        Self::new(&format!(
            "MSH|^~\\&|PARTNER|EXAMPLE|||20260105081500||ACK|1|P|2.5\nMSA|{code}|{control_id}"
        ))
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.400}", format!("{:?}", self.text()))
    }
}

pub fn control_ids<'a>(messages: impl IntoIterator<Item = &'a Message>) -> Vec<String> {
    messages.into_iter().map(Message::control_id).collect()
}
