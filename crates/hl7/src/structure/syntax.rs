//! The notation of structures.tsv: `MSH ( ORC < OBR RXO ) NTE* )+`.
//!
//! `(` opens a sequence, `<` a choice, and `(!` an order's prior results. `?`, `*` and `+` say how often.

use crate::SegmentName;

pub(super) struct Group {
    pub members: Vec<Member>,
    pub is_choice: bool,
    pub is_prior: bool,
}

pub(super) struct Member {
    pub content: Content,
    pub is_required: bool,
    pub repeats: bool,
}

pub(super) enum Content {
    Segment(SegmentName),
    Group(Group),
}

impl Group {
    pub fn parse(syntax: &str) -> Self {
        Self::read("(", &mut syntax.split(' ')).0
    }

    /// Reads up to the closing word, and returns that too.
    fn read<'a>(opening: &str, words: &mut impl Iterator<Item = &'a str>) -> (Self, &'a str) {
        let mut group = Self { members: Vec::new(), is_choice: opening == "<", is_prior: opening == "(!" };
        while let Some(word) = words.next() {
            let (content, last_word) = match word.trim_end_matches(['?', '*', '+']) {
                ")" => return (group, word),
                "(" | "(!" | "<" => {
                    let (inner, closing) = Self::read(word, words);
                    (Content::Group(inner), closing)
                }
                name => match name.parse() {
                    Ok(name) => (Content::Segment(name), word),
                    // A place for any segment says nothing about groups.
                    Err(_) => continue,
                },
            };
            let (is_required, repeats) = (!last_word.ends_with(['?', '*']), last_word.ends_with(['*', '+']));
            group.members.push(Member { content, is_required, repeats });
        }
        (group, "")
    }

    /// The members that can come first.
    pub fn openers(&self) -> &[Member] {
        let first_required = self.members.iter().position(|member| member.is_required);
        &self.members[..first_required.filter(|_| !self.is_choice).map_or(self.members.len(), |at| at + 1)]
    }

    /// Whether the opener at `index` marks the group's start. Where all are optional, only the first does.
    pub fn is_led_by(&self, index: usize) -> bool {
        index == 0 || self.members.iter().any(|member| member.is_required)
    }
}
