//! One set-up for the scenarios that break things, and the promises that must hold afterwards.

use std::collections::HashSet;
use std::fs;
use std::net::SocketAddr;

use heptad_integration_tests::{
    Engine, Message, Receiver, Replica, Sender, control_ids, eventually, free_address,
};

/// What may go out again for each crash of the scheduler.
pub const REPEATS_PER_CRASH: usize = 16;

/// A folder `lab` and a socket `adt`, both delivered to the receiver `emr` and the folder `copies`.
pub struct Hospital {
    pub engine: Engine,
    pub emr: Receiver,
    pub adt: SocketAddr,
    /// What has been given to each source, in order.
    pub by_folder: Vec<Message>,
    pub by_socket: Vec<Message>,
}

impl Hospital {
    pub async fn new() -> Self {
        Self::with("").await
    }

    /// `more` is one more line of configuration.
    pub async fn with(more: &str) -> Self {
        let (emr, adt) = (Receiver::start().await, free_address());
        // The duplicate check is off, since it would hide a receipt that was loaded twice.
        let yaml = format!(
            "
            {more}
            sources:
              lab: {{ folder: {{ path: in, poll: 50ms }}, check_duplicates: false }}
              adt: {{ mllp: {{ listen: {adt} }}, check_duplicates: false }}
            links:
              emr: {{ mllp: {{ address: {} }}, retry_max: 200ms }}
              copies: {{ folder: {{ path: copies }} }}
            destinations:
              everything: {{ link: emr }}
              one patient: {{ match: {{ PID-3.1: P1 }}, link: copies }}",
            emr.address()
        );
        Self { engine: Engine::new(&yaml).await, emr, adt, by_folder: Vec::new(), by_socket: Vec::new() }
    }

    pub fn drop_file(&mut self, count: usize) {
        self.drop_altered_file(count, Message::clone);
    }

    pub fn drop_altered_file(&mut self, count: usize, alter: impl Fn(&Message) -> Message) {
        let name = format!("F{:06}", self.by_folder.len());
        let messages: Vec<_> = Message::series(&name, count).iter().map(alter).collect();
        self.engine.drop_messages(&format!("in/{name}.hl7"), &messages);
        self.by_folder.extend(messages);
    }

    /// Sends in the background. Await the result before sending more.
    pub fn send(&mut self, count: usize) -> tokio::task::JoinHandle<()> {
        let messages = Message::series(&format!("S{:06}", self.by_socket.len()), count);
        self.by_socket.extend(messages.clone());
        let adt = self.adt;
        tokio::spawn(async move { Sender::send_all(adt, &messages).await })
    }

    /// Drops one file after another, each a batch of its own, until the replica reaches its failpoint.
    pub async fn feed_until_failpoint(&mut self, replica: &Replica) {
        let reached = || replica.log().contains("reached failpoint");
        // The store loads small and large batches in different ways.
        for count in [20, 40].repeat(25) {
            self.drop_file(count);
            eventually("the failpoint, or the file's messages", async || match self.undelivered() {
                missing if missing == 0 || reached() => Ok(()),
                missing => Err(format!("{missing} are missing")),
            })
            .await;
            if reached() {
                return;
            }
        }
        panic!("the failpoint was never reached");
    }

    pub async fn all_delivered(&self) {
        let none_missing = async || Some(self.undelivered()).filter(|&n| n > 0).map_or(Ok(()), Err);
        eventually("no message to be missing at the receiver", none_missing).await;
    }

    /// Everything is stored once, in order, and delivered in order, unchanged, with at most `repeats`.
    pub async fn assert_promises(&self, repeats: usize) {
        self.assert_promises_despite_resends(repeats, 0).await;
    }

    /// `resends` is how often the sender may have lost an ACK. What it then sends again is a new receipt.
    pub async fn assert_promises_despite_resends(&self, repeats: usize, resends: usize) {
        self.all_delivered().await;
        self.engine.drained().await;
        assert_eq!(self.engine.files("in"), Vec::<std::path::PathBuf>::new());

        assert_same("stored from the folder", &self.stored("lab").await, &self.by_folder);
        let mut stored = self.stored("adt").await;
        assert!(stored.len() <= self.by_socket.len() + resends, "{} stored from the socket", stored.len());
        let receipts = self.by_folder.len() + stored.len();
        stored.dedup();
        assert_same("stored from the socket", &stored, &self.by_socket);
        self.assert_tables_are_whole(receipts).await;

        let received = self.emr.received();
        assert!(received.len() <= receipts + repeats, "{} deliveries of {receipts}", received.len());
        self.assert_first_deliveries("delivered", &received, |_| true);

        let read = |path| Message(fs::read(path).unwrap());
        let copies: Vec<_> = self.engine.files("copies").into_iter().map(read).collect();
        self.assert_first_deliveries("written", &copies, |message| {
            message.field("PID", 3).starts_with("P1^")
        });
    }

    fn undelivered(&self) -> usize {
        let received: HashSet<_> = self.emr.received().into_iter().collect();
        self.by_folder.iter().chain(&self.by_socket).filter(|sent| !received.contains(sent)).count()
    }

    async fn stored(&self, source: &str) -> Vec<Message> {
        let query = format!(
            "select HL7Message from HL7_HL7Data data join heptad_journal journal on message_id = MessageID
             where data.Source = '{source}' order by serial"
        );
        self.engine.sql(&query).await.into_iter().map(|text| Message(text.into_bytes())).collect()
    }

    async fn assert_tables_are_whole(&self, receipts: usize) {
        let counts = self.engine.sql(
            "select count(*) from HL7_HL7Data where Loaded = 1 and LoadCount = 1;
             select count(*) from HL7_Segment_PID_A where PID_F5_C1 = 'TEST';
             select count(*) from heptad_journal where state = 'delivered';
             select count(*) from heptad_journal",
        );
        assert_eq!(counts.await, vec![receipts.to_string(); 4]);
        let segments =
            "select sum(SegmentCount) = (select count(*) from HL7_MessageManifest) from HL7_HL7Data";
        assert_eq!(self.engine.sql(segments).await, ["t"]);
    }

    fn assert_first_deliveries(&self, how: &str, seen: &[Message], is_due: impl Fn(&Message) -> bool) {
        let mut known = HashSet::new();
        let firsts = seen.iter().filter(|message| known.insert(*message)).cloned();
        let (folder, socket): (Vec<_>, Vec<_>) =
            firsts.partition(|message| message.control_id().starts_with('F'));
        for (source, seen, sent) in [("folder", folder, &self.by_folder), ("socket", socket, &self.by_socket)]
        {
            let due: Vec<_> = sent.iter().filter(|message| is_due(message)).cloned().collect();
            assert_same(&format!("{how} from the {source}"), &seen, &due);
        }
    }
}

/// Shows where two long lists part, in place of both.
fn assert_same(what: &str, seen: &[Message], sent: &[Message]) {
    let at = seen.iter().zip(sent).take_while(|(seen, sent)| seen == sent).count();
    assert!(
        seen == sent,
        "{} {what} of {} sent; from number {at} on, {:?} in place of {:?}; first {:?}",
        seen.len(),
        sent.len(),
        control_ids(seen[at..].iter().take(5)),
        control_ids(sent[at..].iter().take(5)),
        seen.get(at),
    );
}
