//! Which step of connecting a link or a source fails.

use axum::Form;
use heptad_client::{services, words};
use heptad_proto::v1::{TestLinkRequest, TestSourceRequest};
use maud::html;
use serde::Deserialize;

use crate::web::{Context, Reply, Section};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    link: String,
    source: String,
}

pub async fn page(context: Context, Form(Fields { link, source }): Form<Fields>) -> Reply {
    let (title, test) = if source.is_empty() {
        let (title, mut scheduler) =
            (format!("Test of link {link}"), services::scheduler(&context.config).await?);
        (title, scheduler.test_link(TestLinkRequest { link }).await?.into_inner().test)
    } else {
        let (title, mut ingest) =
            (format!("Test of source {source}"), services::ingest(&context.config).await?);
        (title, ingest.test_source(TestSourceRequest { source }).await?.into_inner().test)
    };
    let test = test.unwrap_or_default();
    let content = html! {
        p.muted { (test.address) }
        @if test.steps.is_empty() { p { "It connects to nothing." } } @else {
            ol.card.steps { @for step in &test.steps {
                li.good[step.passed].bad[!step.passed] {
                    span.muted { (words::step(step.step())) }
                    div { @if step.passed { "Passed" } @else { strong { "Failed: " } (step.detail) } }
                }
            } }
        }
        p { "The test sent no message. " a href="/queues" { "Back to the queues" } }
    };
    Ok(context.page(Section::Queues, &title, content))
}
