//! Narrows a page of sources, destinations and links by name.

use maud::{Markup, html};
use serde::Deserialize;

use super::link;

/// How many things without trouble a column of the overview shows.
const CALM_SHOWN: usize = 10;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Filter {
    /// A part of a name, in any letter case.
    name: String,
    all: bool,
}

impl Filter {
    pub fn admits<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> bool {
        let wanted = self.name.trim().to_lowercase();
        names.into_iter().any(|name| name.to_lowercase().contains(&wanted))
    }

    pub fn is_set(&self) -> bool {
        !self.name.trim().is_empty()
    }

    pub fn form(&self, path: &str) -> Markup {
        html! { form.row.filter action=(path) {
            input name="name" value=(self.name) placeholder="Source, destination or link" aria-label="Filter by name" autocomplete="off";
            button { "Filter" }
            @if self.is_set() { a href=(path) { "Show everything" } }
        } }
    }

    /// All that are in trouble, then the first few others, then a way to the rest.
    pub fn trouble_first<T>(
        &self,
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
                a.card.node href=(link("/", &[("name", &self.name), ("all", "true")])) { "Show " (hidden) " more, none in trouble" }
            }
        }
    }
}
