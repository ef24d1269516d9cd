//! What one run holds outside the engine. A run stays on one thread, where the host's functions find this.

use std::cell::RefCell;

use heptad_hl7::Charset;
use heptad_rules::{Call, Content, Editable};

use crate::budget;

/// The engine looks at the clock only every 10,000 steps, of which a call to the host is one, however long it takes.
const CALLS_BETWEEN_LOOKS: u32 = 64;
/// What a message or a segment takes beside its text.
const PIECE_BYTES: usize = 64;

thread_local! {
    static CURRENT: RefCell<Option<Session>> = const { RefCell::new(None) };
}

pub(crate) struct Session {
    pub call: Call,
    pub messages: Vec<Editable>,
    pub sent: Vec<Content>,
    /// How many more bytes it may hold. `None` once it has asked for too many.
    room: Option<usize>,
    calls: u32,
}

impl Session {
    /// The message that it is given, and one result of that size, are not the script's doing.
    pub fn new(call: Call, memory_bytes: usize) -> Self {
        let given = call.content.as_ref().map_or(0, |content| content.bytes().len());
        Self {
            call,
            messages: Vec::new(),
            sent: Vec::new(),
            room: Some(memory_bytes.saturating_add(3 * given)),
            calls: 0,
        }
    }

    pub fn during<T>(self, work: impl FnOnce() -> T) -> (T, Self) {
        CURRENT.set(Some(self));
        (work(), CURRENT.take().expect("only this takes the session"))
    }

    pub fn with<T>(work: impl FnOnce(&mut Self) -> Result<T, String>) -> Result<T, String> {
        CURRENT.with_borrow_mut(|current| {
            let session = current.as_mut().ok_or("this can be called only while a script runs")?;
            session.calls = session.calls.wrapping_add(1);
            if session.calls % CALLS_BETWEEN_LOOKS == 0 && budget::is_spent() {
                return Err("interrupted".to_owned());
            }
            work(session)
        })
    }

    pub fn charge(&mut self, bytes: usize) -> Result<(), String> {
        self.room = self.room.and_then(|room| room.checked_sub(bytes + PIECE_BYTES));
        self.room.map(drop).ok_or_else(|| "out of memory".to_owned())
    }

    pub fn is_full(&self) -> bool {
        self.room.is_none()
    }

    /// Gives the number that scripts know it by.
    pub fn add(&mut self, text: String, charset: Charset) -> Result<usize, String> {
        self.charge(text.len() + 8 * PIECE_BYTES)?;
        self.messages.push(Editable::new(text, charset)?);
        Ok(self.messages.len() - 1)
    }

    pub fn send(&mut self, content: Content) -> Result<(), String> {
        self.charge(content.bytes().len())?;
        self.sent.push(content);
        Ok(())
    }
}
