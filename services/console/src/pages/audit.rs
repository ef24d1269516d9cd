//! The audit trail.

use axum::extract::Query;
use heptad_client::services;
use heptad_proto::v1::ListAuditRequest;
use maud::html;
use serde::Deserialize;

use crate::web::widgets::{empty, input, pill, select, table, time, value};
use crate::web::{Context, Reply, Section, link};

const ACTIONS: [&str; 9] =
    ["searched", "viewed", "exported", "edited", "resent", "discarded", "changed", "erased", "signed in"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Search {
    text: String,
    actor: String,
    action: String,
    page: String,
}

pub async fn page(context: Context, Query(Search { text, actor, action, page }): Query<Search>) -> Reply {
    let request = ListAuditRequest {
        text: text.clone(),
        actor: actor.clone(),
        action: action.clone(),
        page,
        ..Default::default()
    };
    let found = services::audit(&context.config).await?.list_audit(request).await?.into_inner();
    let rows = html! { @for entry in &found.entries { tr {
        td.nowrap { (time(entry.happened_at)) }
        td.nowrap { strong { (value(&entry.actor)) } " " span.muted { (entry.peer) } }
        td.nowrap { (entry.action) " " @if entry.denied { (pill("denied")) } }
        td.muted { (value(&entry.operation)) }
        td { code { (value(&entry.detail)) } }
    } } };
    let content = html! {
        form.card.search action="/audit" { .row.bottom {
            (input("text", "text", "Mentions", "A patient's or a message's id", &text))
            (input("text", "actor", "Who", "A token's name", &actor))
            (select("action", "Action", "Any", ACTIONS, &action))
            button.primary { "Search" }
        } }
        @if found.entries.is_empty() { (empty("No such entries", "Searches, views, exports, edits, resends and changes are recorded here.")) }
        @else { (table(&["When", "Who", "Action", "Operation", "Detail"], rows)) }
        @if !found.next_page.is_empty() {
            @let query = [("text", &*text), ("actor", &actor), ("action", &action), ("page", &found.next_page)];
            a.button rel="next" href=(link("/audit", &query)) { "Older →" }
        }
    };
    Ok(context.page(Section::Audit, "Audit trail", content))
}
