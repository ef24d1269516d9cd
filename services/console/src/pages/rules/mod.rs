//! The rules, scripts and lookups: reading them, drafting a change, and their versions.

pub mod draft;
pub mod versions;

use std::time::Duration;

use axum::response::Response;
use heptad_client::versions as client;
use heptad_client::words::counted;
use heptad_config::editing::{Editor, Revision};
use heptad_proto::v1::Role;
use maud::{Markup, html};

use crate::web::widgets::{limited, missing, table};
use crate::web::{Context, Failure, Reply, Section, link};

const LONGEST_DIFF: usize = 256 << 10;
const REREAD_WITHIN: Duration = Duration::from_secs(5);

pub async fn list(context: Context) -> Reply {
    let (texts, listed) =
        (tokio::task::block_in_place(|| context.config.rule_texts()), client::list(&context.config).await);
    let rows = html! { @for (name, text) in texts.iter().filter(|(_, text)| !text.is_empty() || context.may_edit_rules()) {
        tr.openable { td { a href=(link("/rules/text", &[("name", name)])) { (name) } } td.number.muted { (counted(text.lines().count() as u64, "line")) } }
    } };
    let content = html! {
        @if !context.config.console.editing { p.muted { "Editing here is off. " code { "console.editing: true" } " turns it on." } }
        .halves {
            section { h2 { "Rules, scripts and lookups" } (table(&["Text", "#Length"], rows)) }
            section { h2 { "Versions" } @match listed {
                Ok(listed) => (versions::table(&listed)),
                Err(status) => (missing(status.message())),
            } }
        }
    };
    Ok(context.page(Section::Rules, "Rules", content))
}

pub fn editor(context: &Context) -> Editor {
    if context.is_at_least(Role::Admin) { Editor::Admin } else { Editor::Analyst }
}

pub enum Saved {
    Running,
    /// The files are written, but the router has not followed.
    Waiting,
    ReadOnly,
}

/// `what` names the change for the audit trail.
pub async fn save(context: &Context, revision: &Revision, path: &str, what: &str) -> Result<Saved, Failure> {
    if !revision.can_be_saved() {
        return Ok(Saved::ReadOnly);
    }
    let detail =
        format!("{what:?}: rules {} become {}", context.config.rules_version, revision.config.rules_version);
    context.audit("changed", path, detail).await?;
    if !client::apply(&context.config, revision).await? {
        return Ok(Saved::Waiting);
    }
    // The next page must show the new text, and the console rereads the files on a beat of its own.
    let mut configs = context.console.process.config_changes();
    let reread = configs.wait_for(|config| config.rules_version == revision.config.rules_version);
    let _ = tokio::time::timeout(REREAD_WITHIN, reread).await;
    Ok(Saved::Running)
}

impl Saved {
    pub fn response(self, context: &Context, revision: &Revision, next: &str) -> Response {
        match self {
            Self::ReadOnly => context.page(Section::Rules, "Apply this patch", patch(revision)),
            saved => context.done(next, &client::summary(revision, matches!(saved, Self::Running))),
        }
    }
}

fn patch(revision: &Revision) -> Markup {
    html! {
        p.banner.warn { "The engine's files are read-only, so nothing was changed. Save this as a file where you keep them, and run " code { "patch -p1 < FILE" } " there." }
        .card { pre #patch tabindex="0" data-copy { (revision.patch()) } }
    }
}

fn diff(text: &str) -> Markup {
    let (shown, has_more) = heptad_client::words::clipped(text, LONGEST_DIFF);
    html! { .card { pre.diff tabindex="0" {
        @for line in shown.lines() {
            @let text = limited(line, LONGEST_DIFF);
            @if line.starts_with("--- ") {}
            @else if let Some(name) = line.strip_prefix("+++ ") { strong { (name) } "\n" }
            @else if line.starts_with('+') { ins { (text) } "\n" }
            @else if line.starts_with('-') { del { (text) } "\n" }
            @else { span.muted { (text) } "\n" }
        }
        @if has_more { "… and more" }
    } } }
}
