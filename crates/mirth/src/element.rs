//! The XML of an export. Each element remembers whether it was read, so that no option is passed over unseen.

use std::cell::Cell;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Mirth writes control characters, which XML forbids. They pass the parser as private ones, from here on.
const HIDDEN: u32 = 0xF_0000;
const MAX_DEPTH: usize = 100;

static CONTROL: LazyLock<Regex> = LazyLock::new(|| {
    crate::pattern(r"&#x0*(1?[0-9a-fA-F]);|&#0*([12]?\d|3[01]);|[\x00-\x08\x0b\x0c\x0e-\x1f]")
});
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r"(?m)^\s*<\?xml\s[^>]*\?>"));
static TAG: LazyLock<Regex> =
    LazyLock::new(|| crate::pattern(r"(?s)<!\[CDATA\[.*?\]\]>|<!--.*?-->|(?<tag></?[^!?<>][^<>]*>)"));

#[derive(Debug, Clone, Default)]
pub(crate) struct Element {
    pub name: String,
    pub children: Vec<Element>,
    pub version: String,
    pub is_base64: bool,
    text: String,
    is_read: Cell<bool>,
}

impl Element {
    /// Gives an element around all those at the top, since an export of messages has several.
    pub fn parse(text: &str) -> Result<Self, String> {
        let hide = |found: &Captures| {
            let hexadecimal = found.get(1).and_then(|digits| u32::from_str_radix(digits.as_str(), 16).ok());
            let code = hexadecimal.or_else(|| found.get(2)?.as_str().parse().ok());
            format!("&#{};", HIDDEN + code.unwrap_or(found[0].as_bytes()[0].into()))
        };
        let keep_lines = |found: &Captures| "\n".repeat(found[0].matches('\n').count());
        let text = format!(
            "<export>{}</export>",
            CONTROL.replace_all(&DECLARATION.replace_all(text, keep_lines), hide)
        );
        let mut depth = 0usize;
        for tag in TAG.captures_iter(&text).filter_map(|found| found.name("tag")).map(|tag| tag.as_str()) {
            depth = if tag.starts_with("</") {
                depth.saturating_sub(1)
            } else {
                depth + usize::from(!tag.ends_with("/>"))
            };
            if depth > MAX_DEPTH {
                return Err(format!("it nests more than {MAX_DEPTH} deep"));
            }
        }
        let document =
            roxmltree::Document::parse(&text).map_err(|error| format!("it is not whole XML: {error}"))?;
        Ok(Self::of(document.root_element()))
    }

    fn of(node: roxmltree::Node) -> Self {
        let reveal = |c: char| {
            u32::from(c).checked_sub(HIDDEN).filter(|code| *code < 32).and_then(char::from_u32).unwrap_or(c)
        };
        let children = Vec::from_iter(node.children().filter(|child| child.is_element()).map(Self::of));
        let texts = node.children().filter(|child| child.is_text() && children.is_empty());
        Self {
            name: node.tag_name().name().to_owned(),
            version: node.attribute("version").unwrap_or_default().to_owned(),
            is_base64: node.attribute("encoding") == Some("base64"),
            text: texts.flat_map(|child| child.text().unwrap_or_default().chars()).map(reveal).collect(),
            children,
            is_read: Cell::default(),
        }
    }

    /// By names with slashes between them.
    pub fn find(&self, path: &str) -> Option<&Self> {
        path.split('/').try_fold(self, |parent, name| parent.children.iter().find(|child| child.name == name))
    }

    /// The children of the element there.
    pub fn items(&self, path: &str) -> &[Self] {
        self.find(path).map_or(&[], |parent| &parent.children)
    }

    /// Its text. It counts as read, with all that is in it.
    pub fn value(&self) -> &str {
        self.is_read.set(true);
        &self.text
    }

    /// Empty if there is no such element.
    pub fn text(&self, path: &str) -> &str {
        self.find(path).map_or("", Self::value)
    }

    /// Counts these as read.
    pub fn pass_over(&self, paths: &[&str]) {
        paths.iter().filter_map(|path| self.find(path)).for_each(|element| element.is_read.set(true));
    }

    pub fn is(&self, path: &str) -> bool {
        self.text(path).trim() == "true"
    }

    pub fn is_not(&self, path: &str) -> bool {
        self.text(path).trim() == "false"
    }

    pub fn number(&self, path: &str) -> Option<u64> {
        self.text(path).trim().parse().ok()
    }

    pub fn texts(&self, path: &str) -> Vec<&str> {
        self.items(path).iter().map(Self::value).collect()
    }

    /// Of a map: each key with its value's element.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.children
            .iter()
            .filter_map(|entry| Some((entry.children.first()?.value(), entry.children.get(1)?)))
    }

    /// Of a map whose values are texts, or lists of them.
    pub fn pairs(&self, path: &str) -> Vec<(&str, &str)> {
        let entries = self.find(path).into_iter().flat_map(Self::entries);
        let each = entries.map(|(key, value)| match value.children.is_empty() {
            true => vec![(key, value.value())],
            false => value.children.iter().map(|item| (key, item.value())).collect(),
        });
        each.flatten().collect()
    }

    /// The name of its Java class, without the package.
    pub fn kind(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// The options within it that have a value and were never read. `is_known` leaves out one, with all that is in it.
    pub fn unread(&self, is_known: &dyn Fn(&str, &str) -> bool) -> Vec<&str> {
        let open = self
            .children
            .iter()
            .filter(|child| !child.is_read.get() && !is_known(&child.name, child.text.trim()));
        let mut names = Vec::new();
        for child in open {
            let is_list = child.children.iter().any(|item| matches!(&*item.name, "entry" | "string" | "int"));
            let inner = child.unread(is_known);
            match !child.text.trim().is_empty() || is_list && !inner.is_empty() {
                true => names.push(&*child.name),
                false => names.extend(inner),
            }
        }
        names
    }
}
