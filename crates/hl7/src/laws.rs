//! What must hold for any input. The property tests and the fuzz targets both check these.

use crate::ack::{Acceptance, Code, Fault, Reply, Request};
use crate::{Message, Path, Piece, ReadOptions, Splitter, Timestamp, split};

/// Reading gives the same text back, and every way to a value gives the same value.
pub fn reading_is_faithful(text: &str) {
    let Ok(message) = Message::parse(text) else { return };
    assert_eq!(message.to_string(), text);
    assert_eq!(message.edit().to_string(), text);
    for segment in message.segments() {
        let mut cells = Vec::new();
        segment.cells(|cell| {
            cells.extend((cell.component > 0).then(|| (cell.field, cell.component, cell.value.to_owned())))
        });
        let parts = (1..).zip(segment.fields()).flat_map(|(field, part)| {
            (1..)
                .zip(part.part(1).parts())
                .map(move |(component, part)| (field, component, part.value().into_owned()))
        });
        assert_eq!(cells, parts.filter(|(.., value)| !value.is_empty()).collect::<Vec<_>>());
        let _ = (segment.result_data(), segment.field(7).value().parse::<Timestamp>());
    }
    assert!((1..).zip(message.parents()).all(|(position, parent)| parent < Some(position)));
}

/// A value that was set reads back, and no other field changes.
pub fn an_edit_changes_nothing_else(text: &str, path: &Path, value: &str) {
    let Ok(before) = Message::parse(text) else { return };
    let mut editor = before.edit();
    let refused = editor.set(path, value).is_err();
    let edited = editor.to_string();
    if refused {
        return assert_eq!(edited, text);
    }
    let after = Message::parse(&edited).expect("an edited message parses");
    assert_eq!(after.get(path).trim_end_matches(' '), value.trim_end_matches(' '));

    let target =
        before.edit().index_of(crate::SegmentPath { name: path.segment, occurrence: path.occurrence });
    assert_eq!(
        after.segments().len() - before.segments().len(),
        usize::from(target.is_none() && !value.is_empty())
    );
    for (index, (old, new)) in before.segments().zip(after.segments()).enumerate() {
        let untouched =
            (1..=old.fields().count()).filter(|field| Some(index) != target || *field != path.field);
        untouched.for_each(|field| assert_eq!(old.field(field).raw(), new.field(field).raw()));
    }
}

/// A file gives the same pieces in any chunks. Each message among them parses, and each can be answered.
pub fn chunking_makes_no_difference(file: &[u8], chunk_sizes: &[usize], options: ReadOptions) -> Vec<Piece> {
    let mut splitter = Splitter::new(options);
    let mut sizes = chunk_sizes.iter().cycle();
    let mut rest = file;
    while !rest.is_empty() {
        let (chunk, later) = rest.split_at(sizes.next().map_or(1, |size| (*size).clamp(1, rest.len())));
        splitter.push(chunk);
        rest = later;
    }
    splitter.finish();
    let pieces: Vec<Piece> = std::iter::from_fn(|| splitter.pop()).collect();
    assert_eq!(pieces, split(file, options));

    for piece in &pieces {
        let (request, acceptance) = match piece {
            Piece::Message(message) => {
                let text = message.charset.decode(&message.bytes).expect("a message decodes");
                assert!(Message::parse(&text).is_ok() && message.bytes.ends_with(b"\r"));
                (Request::new(&message.bytes, Some(message.charset)), Acceptance::Accepted)
            }
            Piece::Unreadable(unreadable) => (
                Request::new(&unreadable.bytes, None),
                Acceptance::Unreadable(Fault::from(&unreadable.error)),
            ),
            Piece::Warning(_) => continue,
        };
        let now = "20260301081500+0100".parse().expect("a time");
        let ack = request.answer(Code::ApplicationAccept, &acceptance, "1", now);
        assert!(!ack.windows(2).any(|pair| pair == b"\x1C\r"), "an ACK cannot end its own frame");
        if ack.is_ascii() && !ack.contains(&0x1B) {
            assert_eq!(Reply::parse(&ack).map(|reply| reply.code), Ok(Code::ApplicationAccept));
        }
    }
    pieces
}
