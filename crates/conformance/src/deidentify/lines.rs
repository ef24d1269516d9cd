//! Puts each segment on one line, so that every value stands in the field that says what it is.

use heptad_hl7::{Message, SegmentName};

/// Joins ADD segments and wrapped lines to their segment, and frees a segment that follows a line feed.
pub(super) fn one_for_each_segment(message: &Message) -> String {
    let separator = message.delimiters().field;
    let is_segment = |line: &str| {
        let name = line.split_once(separator).map(|(name, _)| name);
        name.is_some_and(|name| name.parse::<SegmentName>().is_ok())
    };
    let is_bare = |line: &str| line.parse().is_ok_and(|name: SegmentName| name == line);

    let (mut text, mut after_line_feed) = (String::new(), false);
    for ended in message.as_str().split_inclusive(['\r', '\n']) {
        let line = ended.trim_end_matches(['\r', '\n']);
        let unindented = line.trim_start_matches([' ', '\t']);
        if is_segment(unindented) || (!after_line_feed && is_bare(unindented.trim_end())) {
            text.extend([if text.is_empty() { "" } else { "\r" }, unindented]);
        } else if !unindented.is_empty() {
            // Within MSH, a line feed would make every later one end a segment.
            let keeps_line_feed = after_line_feed && text.contains('\r');
            text.extend([if keeps_line_feed { "\n" } else { " " }, line]);
        }
        after_line_feed = ended.ends_with('\n');
    }
    text.push('\r');
    Message::parse(&text).ok().and_then(|lined| lined.joined()).unwrap_or(text)
}
