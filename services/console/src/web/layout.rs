//! The frame around every page.

use axum::response::{Html, IntoResponse, Response};
use heptad_access::Need::{self, OnFeeds};
use heptad_config::console::{Colour, Console};
use heptad_proto::v1::Role::{Admin, Reader, Viewer};
use maud::{DOCTYPE, Markup, html};

use super::Context;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    None,
    Overview,
    Map,
    Reports,
    Rules,
    Messages,
    Problems,
    Queues,
    Tester,
    Agents,
    Records,
    Audit,
}

/// Each with its path, its name, who sees it, and the strokes of its icon on a grid of 16.
const MENU: [(Section, &str, &str, Need, &str); 11] = [
    (Section::Overview, "/", "Overview", OnFeeds(Viewer), "M1 8h3l2-5 4 10 2-5h3"),
    (Section::Map, "/map", "Map", OnFeeds(Viewer), "M2 4h3c3 0 3 8 6 8h3M2 12h3c3 0 3-8 6-8h3"),
    (Section::Messages, "/messages", "Messages", OnFeeds(Reader), "M2 3.5h12v9H2zM2 4l6 5 6-5"),
    (Section::Problems, "/problems", "Problems", OnFeeds(Reader), "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01"),
    (Section::Queues, "/queues", "Queues and links", OnFeeds(Viewer), "M2 4h12M2 8h9M2 12h6"),
    (Section::Reports, "/reports", "Reports", OnFeeds(Viewer), "M3 13V8M8 13V3M13 13V6"),
    (Section::Rules, "/rules", "Rules", Need::Role(Reader), "M5 4L1.5 8 5 12M11 4l3.5 4-3.5 4"),
    (Section::Tester, "/tester", "Route tester", OnFeeds(Reader), "M2 8h4l3-4h5M6 8l3 4h5"),
    (Section::Agents, "/agents", "Agents", Need::Role(Viewer), "M8 2a6 6 0 100 12A6 6 0 008 2zM8 5v3l2 2"),
    (Section::Records, "/records", "Records", Need::Role(Reader), "M2 3h4l2 2h6v8H2z"),
    (Section::Audit, "/audit", "Audit trail", Need::Role(Admin), "M8 2l5 2v4c0 3-2 5-5 6-3-1-5-3-5-6V4z"),
];

fn document(title: &str, body: Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Heptad" }
                link rel="icon" href="/assets/logo.svg";
                link rel="stylesheet" href="/assets/base.css";
                link rel="stylesheet" href="/assets/pages.css";
                script src="/assets/console.js" {}
            }
            body { (body) }
        }
    };
    Html(page.into_string())
}

fn brand() -> Markup {
    html! { a.brand href="/" { img src="/assets/logo.svg" alt="" width="26" height="26"; "Heptad" } }
}

pub fn engine_name(settings: &Console) -> Markup {
    let tone = match settings.colour {
        Colour::Grey => "plain",
        Colour::Red => "bad",
        Colour::Orange => "warn",
        Colour::Green => "good",
        Colour::Blue => "info",
    };
    html! { @if let Some(name) = &settings.name { p.engine.(tone) { (name) } } }
}

/// For someone who is not signed in.
pub fn bare_page(title: &str, content: Markup) -> Html<String> {
    document(title, html! { main.bare { (brand()) h1 { (title) } (content) } })
}

impl Context {
    /// The title goes into the browser's history, so it names no patient.
    pub fn page(&self, section: Section, title: &str, content: Markup) -> Response {
        self.page_under(section, title, html! { h1 { (title) } }, content)
    }

    pub fn page_under(&self, section: Section, title: &str, heading: Markup, content: Markup) -> Response {
        let body = html! {
            a.skip href="#content" { "Skip to the content" }
            (self.sidebar(section))
            main #content tabindex="-1" {
                (engine_name(&self.config.console))
                header.heading { (heading) }
                @if let Some(notice) = &self.notice { p.banner.good role="status" { (notice) } }
                p #stale .banner.bad role="alert" hidden { "The console does not answer. This page is out of date." }
                (content)
            }
        };
        let name = self.config.console.name.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        document(&(name + title), body).into_response()
    }

    fn sidebar(&self, current: Section) -> Markup {
        let alerts = self.alerts()[0].len();
        html! {
            aside.sidebar {
                (brand())
                @if self.is_at_least(Reader) {
                    form action="/messages" role="search" {
                        input type="search" name="q" placeholder="Find a patient  ( / )" aria-label="Find messages" autocomplete="off";
                    }
                }
                nav aria-label="Pages" {
                    @for (section, path, name, _, icon) in MENU.into_iter().filter(|item| self.caller.may(item.3)) {
                        a href=(path) aria-current=[(section == current).then_some("page")] {
                            svg viewBox="0 0 16 16" aria-hidden="true" { path d=(icon) {} }
                            (name)
                            @if section == Section::Overview {
                                span #alert-count data-live { @if alerts > 0 { span.count title="Alerts" { (alerts) } } }
                            }
                        }
                    }
                }
                footer {
                    p { strong { (self.caller.name()) } " · " (self.caller.role().word()) @if !self.feeds.are_all() { " of " (self.caller.feeds().join(", ")) } }
                    .row {
                        button.small type="button" data-theme-switch { "Light / dark" }
                        (self.form("/sign-out", &[], html! { button.small { "Sign out" } }))
                    }
                }
            }
        }
    }
}
