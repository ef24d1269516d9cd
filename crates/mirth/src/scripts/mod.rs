//! Scripts: made from Mirth's steps, written to files, and reviewed for what they need.

mod databases;
mod maps;
mod review;
pub(crate) mod rules;
pub(crate) mod steps;

use heptad_e4x::{SyntaxError, Usage};

pub(crate) use self::databases::{Database, passwords_in};
pub(crate) use self::review::Review;
use crate::export::CodeTemplate;
use crate::names::{Names, slug};
use crate::{Export, State};

#[derive(Debug, Clone)]
pub(crate) struct Script {
    /// Within the site.
    pub path: String,
    pub text: String,
    pub usage: Usage,
    pub fault: Option<SyntaxError>,
}

impl Script {
    /// None for one that does nothing, as Mirth's default ones do.
    pub fn new(path: String, text: &str) -> Option<Self> {
        let text = format!("{}\n", with_line_feeds(text).trim_end());
        match heptad_e4x::translate(&text) {
            Ok(translation) => {
                let dense = translation.code.replace(|c: char| c.is_whitespace() || c == ';', "");
                let is_idle = ["", "return", "returnmessage"].contains(&&*dense);
                (!is_idle).then_some(Self { path, text, usage: translation.usage, fault: None })
            }
            Err(fault) => Some(Self { path, text, usage: Usage::default(), fault: Some(fault) }),
        }
    }

    /// Whether it matters when it runs, if at all.
    pub fn weight(&self) -> State {
        let only_logs = self
            .usage
            .references
            .iter()
            .all(|reference| ["logger", "channelName", "channelId"].contains(&reference.root()));
        if only_logs && self.fault.is_none() { State::Ready } else { State::Attention }
    }

    /// The line on which it first refers to one of these names, or to something under it.
    pub fn first_use(&self, names: &[&str]) -> Option<usize> {
        let is_wanted = |path: &str| {
            names.iter().any(|name| {
                path.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            })
        };
        self.usage
            .references
            .iter()
            .find(|reference| is_wanted(&reference.path))
            .map(|reference| reference.line)
    }
}

fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Each code template with its file, in the order in which they were found.
pub(crate) fn code_templates(export: &Export) -> Vec<(&CodeTemplate, Script)> {
    let mut names = Names::default();
    let each = export.templates.iter().filter_map(|template| {
        let folder = export
            .library_of(template)
            .map(|library| format!("{}/", slug(library.text("name"))))
            .unwrap_or_default();
        let stem = names.claim(&format!("code-templates/{folder}{}", slug(&template.name)));
        Some((template, Script::new(format!("{stem}.js"), &template.code)?))
    });
    each.collect()
}
