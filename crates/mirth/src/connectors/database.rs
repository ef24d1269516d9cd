//! Database Reader and Database Writer.

use regex::Captures;

use super::templates::{self, REFERENCE, UNKNOWN_HOST};
use super::{polling, refuse};
use crate::channel::{Draft, Step};
use crate::element::Element;
use crate::scripts::Database;
use crate::yaml::{Map, Yaml};

const NEVER: u64 = 1;
const AFTER_EACH: u64 = 3;

fn url(draft: &mut Draft, properties: &Element, keys: &mut Map) -> Yaml {
    let [address, user, password] =
        ["url", "username", "password"].map(|key| templates::fixed(draft, properties.text(key)));
    let is_known =
        !address.is_empty() && [&address, &user, &password].iter().all(|text| templates::is_fixed(text));
    match Database::new(&address, &user, &password).filter(|_| is_known) {
        Some(database) => {
            database.caution().into_iter().for_each(|words| draft.attend(words));
            return database.url;
        }
        None if is_known
            && !["postgresql", "mysql", "mariadb", "sqlserver"]
                .iter()
                .any(|kind| address.contains(&format!(":{kind}:"))) =>
        {
            refuse(draft, "driver for this database, only for Postgres, MySQL, MariaDB and SQL Server");
        }
        None => templates::switch_off(draft, "address or login", keys),
    }
    format!("postgres://{UNKNOWN_HOST}/name").into()
}

/// Mirth binds each `${…}` as a parameter. So does this, under the name that `bind` gives.
fn bound(sql: &str, mut bind: impl FnMut(&Captures) -> String) -> String {
    let fill = |reference: &Captures| {
        if reference.name("braced").is_some() {
            format!(":{}", bind(reference))
        } else {
            reference[0].to_owned()
        }
    };
    REFERENCE.replace_all(sql.trim(), fill).replace("\r\n", "\n")
}

pub(super) fn source(draft: &mut Draft, properties: &Element, step: &mut Step) -> Map {
    let (select, update) = (properties.text("select"), properties.text("update"));
    let mode = properties.number("updateMode").filter(|_| !update.trim().is_empty()).unwrap_or(NEVER);
    if properties.is("useScript") {
        properties.pass_over(&["url", "username", "password"]);
        let script = draft.script("update", update).filter(|_| mode != NEVER);
        if script.is_some() {
            draft.attend("The update script runs for each row when its message is routed, so a poll before that reads the row again. A `database` source with `done` is safer");
        }
        step.stage("update", [script]);
        return polling::timer(draft, properties, select, Map::of("rows", true));
    }
    let mut keys = Map::default();
    let query = templates::fixed(draft, select);
    if query.is_empty() || !templates::is_fixed(&query) {
        templates::switch_off(draft, "query", &mut keys);
    }
    let done = bound(update, |reference| templates::name(reference).to_lowercase());
    let marks_each = mode == AFTER_EACH && !templates::is_fixed(update);
    if mode != NEVER && !marks_each {
        draft.attend(format!("Mirth marked all rows at once, which can lose one that has just come. In place of `repeat`, write a `done` for one row from `{done}`, and take out `enabled: false`"));
        keys.set("enabled", false);
    }
    draft.attend("Scripts see each row as Mirth's <result>, with dates and times as the database writes them, where Mirth had Java's form. Check those that are used");
    let database = Map::of("url", url(draft, properties, &mut keys))
        .with("query", if query.is_empty() { "select 1".to_owned() } else { query.replace("\r\n", "\n") })
        .with("done", marks_each.then_some(done))
        .with("repeat", (!marks_each).then_some(true))
        .with("poll", polling::interval(draft, properties));
    step.keys.set("rows", true);
    Map::of("database", database).with("format", "json").and(keys)
}

pub(super) fn link(draft: &mut Draft, properties: &Element, step: &mut Step) -> Map {
    let (mut keys, mut values) = (Map::default(), Map::default());
    let statement = bound(properties.text("query"), |reference| {
        let variable = step.value(draft, &format!("$!{{{}}}", templates::name(reference)));
        let name = format!("p_{}", variable.trim_start_matches("link_"));
        values.set(&name, format!("{{vars.{variable}}}"));
        name
    });
    if statement.is_empty() {
        templates::switch_off(draft, "statement", &mut keys);
    }
    if statement.contains("':p_") {
        draft.attend(
            "A value stands between quotes in the statement, where it is not filled in. Take the quotes away",
        );
    }
    if !values.is_empty() {
        draft.note(crate::State::Ready, "A blank value is written as NULL");
    }
    let statement = if statement.is_empty() { "select 1".to_owned() } else { statement };
    let database = Map::of("url", url(draft, properties, &mut keys))
        .with("statement", statement)
        .with("values", values.nonempty());
    Map::of("database", database).and(keys)
}
