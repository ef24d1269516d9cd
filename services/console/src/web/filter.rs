//! Narrows a page of sources, destinations and links by name, or to a group.

use heptad_config::Feeds;
use heptad_rules::Destination;
use maud::{Markup, html};
use serde::Deserialize;

use super::{Context, link};

/// How many things without trouble a column of the overview shows.
const CALM_SHOWN: usize = 10;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Filter {
    /// A part of a name, in any letter case.
    name: String,
    group: String,
    all: bool,
}

impl Filter {
    pub fn admits<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> bool {
        let wanted = self.name.trim().to_lowercase();
        names.into_iter().any(|name| name.to_lowercase().contains(&wanted))
    }

    pub fn is_set(&self) -> bool {
        !self.name.trim().is_empty() || !self.group.is_empty()
    }

    /// The feeds of the chosen group.
    pub fn feeds(&self, context: &Context) -> Feeds {
        context.config.feeds(if self.group.is_empty() { &[] } else { std::slice::from_ref(&self.group) })
    }

    /// Those that it names, or whose link or one of whose sources it names.
    pub fn destinations<'a>(&self, context: &'a Context) -> Vec<&'a Destination> {
        let feeds = self.feeds(context);
        let is_named = |it: &Destination| self.admits([&it.name, &it.link].into_iter().chain(it.sources()));
        context.destinations().filter(|it| feeds.has_destination(&it.name) && is_named(it)).collect()
    }

    pub fn form(&self, context: &Context, path: &str) -> Markup {
        let mut groups = context.config.groups();
        groups.retain(|name, sources| {
            !name.is_empty() && sources.iter().any(|source| context.feeds.has_source(source))
        });
        html! { form.row.filter action=(path) {
            input name="name" value=(self.name) placeholder="Source, destination or link" aria-label="Filter by name" autocomplete="off";
            @if !groups.is_empty() {
                select name="group" aria-label="Group" {
                    option value="" { "Every group" }
                    @for group in groups.keys() { option value=(group) selected[*group == self.group] { (group) } }
                }
            }
            button { "Filter" }
            @if self.is_set() { a href=(path) { "Show everything" } }
        } }
    }

    /// All that are in trouble, then the first few others, then a way to the rest.
    pub fn trouble_first<T>(
        &self,
        path: &str,
        items: impl IntoIterator<Item = T>,
        is_in_trouble: impl Fn(&T) -> bool,
        card: impl Fn(T) -> Markup,
    ) -> Markup {
        let (troubled, mut calm): (Vec<_>, Vec<_>) = items.into_iter().partition(is_in_trouble);
        let hidden = if self.all { 0 } else { calm.len().saturating_sub(CALM_SHOWN) };
        calm.truncate(calm.len() - hidden);
        html! {
            @if self.is_set() && troubled.is_empty() && calm.is_empty() { p.card.empty { "None has this name." } }
            @for item in troubled.into_iter().chain(calm) { (card(item)) }
            @if hidden > 0 {
                a.card.node href=(link(path, &[("name", &self.name), ("group", &self.group), ("all", "true")])) { "Show " (hidden) " more, none in trouble" }
            }
        }
    }
}
