//! JDBC addresses as Heptad's, and the connections that scripts open.

use std::sync::LazyLock;

use heptad_e4x::Value;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;

use super::Review;
use crate::channel::Draft;
use crate::names::slug;
use crate::report::{Note, State};
use crate::yaml::{Map, Yaml};

static JDBC: LazyLock<Regex> = LazyLock::new(|| {
    crate::pattern(
        r"^jdbc:(?:jtds:)?(?<kind>postgresql|mysql|mariadb|sqlserver)://(?<host>[\w.-]+(?::\d+)?)(?:/(?<name>[^?;]*))?(?<options>[?;].*)?$",
    )
});

/// Options that mean nothing to Heptad's drivers.
const IDLE_OPTIONS: &str = "databasename database user password allowpublickeyretrieval useunicode characterencoding autoreconnect usessl=false";

pub(crate) struct Database {
    pub url: Yaml,
    /// Its own, within its server.
    name: String,
    /// Those of the address that are not carried over.
    pub options: Vec<String>,
}

impl Database {
    pub fn new(jdbc: &str, user: &str, password: &str) -> Option<Self> {
        let found = JDBC.captures(jdbc.trim())?;
        let options = found.name("options").map_or("", |options| options.as_str()).split(['?', '&', ';']);
        let options = Vec::from_iter(options.filter_map(|option| option.split_once('=')));
        let or_option = |own: &str, keys: &[&str]| {
            let given =
                options.iter().find(|(key, _)| own.is_empty() && keys.contains(&&*key.to_lowercase()));
            given.map_or(own, |(_, value)| value).to_owned()
        };
        let name =
            or_option(found.name("name").map_or("", |name| name.as_str()), &["databasename", "database"]);
        let [user, password] = [or_option(user, &["user"]), or_option(password, &["password"])]
            .map(|text| utf8_percent_encode(&text, NON_ALPHANUMERIC).to_string());
        let login = match (&*user, &*password) {
            ("", "") => String::new(),
            (_, "") => format!("{user}@"),
            _ => format!("{user}:{password}@"),
        };
        let url =
            format!("{}://{login}{}/{name}", found["kind"].replace("postgresql", "postgres"), &found["host"]);
        let is_idle = |key: &str, value: &str| {
            IDLE_OPTIONS.split(' ').any(|idle| {
                idle.eq_ignore_ascii_case(key) || idle.eq_ignore_ascii_case(&format!("{key}={value}"))
            })
        };
        Some(Self {
            url: if password.is_empty() { Yaml::Text(url) } else { Yaml::Secret(url) },
            options: options
                .iter()
                .filter(|(key, value)| !is_idle(key, value))
                .map(|(key, _)| (*key).to_owned())
                .collect(),
            name,
        })
    }

    pub fn caution(&self) -> Option<String> {
        (!self.options.is_empty()).then(|| {
            format!(
                "The JDBC options {} are not carried over. Add what the server needs to `url`",
                self.options.join(", ")
            )
        })
    }
}

/// The places of those that stand right in a call, even in a script that never runs.
pub(crate) fn passwords_in(script: &str) -> Vec<(usize, usize)> {
    let references =
        heptad_e4x::translate(script).map(|translation| translation.usage.references).unwrap_or_default();
    let calls = references.into_iter().filter(|call| call.path.ends_with("createDatabaseConnection"));
    let place = |arguments: Vec<Value>| match arguments.get(3) {
        Some(Value::Text(_, place)) => Some((place.start, place.end)),
        _ => None,
    };
    calls.filter_map(|call| place(call.arguments?)).collect()
}

impl Review {
    /// Adds a connection for each database that the scripts open, and gives their names by JDBC address.
    /// A password that stands in a script is taken out of it.
    pub fn databases(&self, draft: &mut Draft) -> Map {
        let mut names = Map::default();
        for (script, line, arguments) in self.calls_of("createDatabaseConnection") {
            let [address, user, password] = [1, 2, 3].map(|index| {
                arguments.get(index).map_or(Some(String::new()), |value| self.text_of(script, value, draft))
            });
            if let Some((holder, Value::Text(text, place))) =
                arguments.get(3).map(|value| self.resolve(script, value))
            {
                let blanked = draft
                    .context
                    .passwords
                    .borrow_mut()
                    .entry(holder.path.clone())
                    .or_default()
                    .insert((place.start, place.end));
                draft.notes.extend((blanked && !text.is_empty()).then(|| {
                    Note::at(
                        State::Ready,
                        &script.path,
                        line,
                        "The password was taken out of the script".to_owned(),
                    )
                }));
            }
            let mut caution = |words: &str| {
                draft.notes.push(Note::at(State::Attention, &script.path, line, words.to_owned()))
            };
            let Some(address) = address else {
                caution(
                    "The database's address is made when the script runs. Add a connection, and give its name under `databases`",
                );
                continue;
            };
            let Some(database) = Database::new(
                &address,
                user.as_deref().unwrap_or_default(),
                password.as_deref().unwrap_or_default(),
            ) else {
                caution(
                    "This is no address of Postgres, MySQL, MariaDB or SQL Server, so the line will fail. Move that work elsewhere",
                );
                continue;
            };
            if user.is_none() || password.is_none() {
                caution(
                    "The user or the password is made when the script runs. Put them into the connection's `url`",
                );
            }
            if address.to_lowercase().contains("password=") {
                caution(
                    "The address has a password in it. Take it out here and under `databases`; the connection has it",
                );
            }
            database.caution().inspect(|words| caution(words));
            let name = draft.context.connection(&slug(&database.name), database.url);
            match address.to_lowercase().contains("password=") {
                true => names.set(&address, Yaml::Secret(name)),
                false => names.set(&address, name),
            }
        }
        names
    }
}
