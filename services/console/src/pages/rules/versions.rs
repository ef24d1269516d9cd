//! A version of the rules that has run: what it changed, and the way back to it.

use axum::Form;
use axum::extract::Path;
use heptad_client::versions;
use heptad_config::editing;
use heptad_proto::v1::RuleVersion;
use maud::{Markup, html};
use serde::Deserialize;

use super::diff;
use crate::pages::workbench;
use crate::web::widgets::{self, time};
use crate::web::{Context, Failure, Reply, Section};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    /// The version that ran when the page was drawn.
    from: String,
    compare: bool,
}

pub fn table(versions: &[RuleVersion]) -> Markup {
    widgets::table(
        &["Version", "Since", "Author"],
        html! { @for it in versions { tr.openable {
            td { a href={ "/rules/versions/" (it.version) } { code { (it.version) } } }
            td.nowrap { (time(it.started_at)) }
            td { (author(it)) }
        } } },
    )
}

fn author(version: &RuleVersion) -> Markup {
    html! { @if version.author.is_empty() { span.muted { "changed in the files" } } @else { (version.author) } }
}

pub async fn page(context: Context, Path(id): Path<String>) -> Reply {
    shown(&context, &versions::get(&context.config, &id).await?, html! {}).await
}

async fn shown(context: &Context, version: &RuleVersion, comparison: Markup) -> Reply {
    let (config, changes) = (&context.config, versions::changes(&context.config, version).await?);
    let is_present = version.version == config.rules_version;
    let back = (!is_present).then(|| tokio::task::block_in_place(|| config.restore(&version.texts)));
    let content = html! {
        dl.card.facts {
            div { dt { @if is_present { "Runs since" } @else { "Last taken up" } } dd { (time(version.started_at)) } }
            div { dt { "Author" } dd { (author(version)) } }
            @if !version.previous.is_empty() { div { dt { "Before it" } dd { a href={ "/rules/versions/" (version.previous) } { (version.previous) } } } }
        }
        (comparison)
        h2 { "What it changed" }
        @if changes.is_empty() { p.muted { "Only settings that are not kept with a version." } } @else { (diff(&changes)) }
        @if let Some(back) = back {
            h2 { "Going back to it would change" }
            @match back {
                Ok(back) => {
                    @if back.config.rules_version != version.version {
                        p.banner.warn { "Settings that are not kept with a version have changed since. They stay as they are." }
                    }
                    (diff(&editing::diff(&config.rule_texts(), &back.config.rule_texts())))
                    @if context.may_edit_rules() && !back.is_empty() {
                        (context.form(&format!("/rules/versions/{}", version.version), &[("from", &config.rules_version)], html! {
                            button name="compare" value="true" { "Compare on last week" }
                            button.primary { "Go back to this version" }
                        }))
                    }
                },
                Err(refusal) => p.banner.warn { "It no longer fits the configuration: " (refusal) },
            }
        }
    };
    Ok(context.page(Section::Rules, &format!("Rules {}", version.version), content))
}

pub async fn go_back(context: Context, Path(id): Path<String>, Form(choice): Form<Choice>) -> Reply {
    let version = versions::get(&context.config, &id).await?;
    if choice.from != context.config.rules_version {
        return Err(Failure::invalid("The rules have changed since you opened that page. Open it again."));
    }
    let revision =
        tokio::task::block_in_place(|| context.config.restore(&version.texts)).map_err(Failure::invalid)?;
    if choice.compare {
        return shown(
            &context,
            &version,
            workbench::compare::on_last_week(&context, &revision.config).await?,
        )
        .await;
    }
    let saved = super::save(&context, &revision, "/rules/versions/ID", &id).await?;
    Ok(saved.response(&context, &revision, "/rules"))
}
