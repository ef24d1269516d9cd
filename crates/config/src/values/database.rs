//! A partner's database, and how its SQL is written.

use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::{Address, Secret};

/// Starts with postgres://, mysql:// or sqlserver://. Give it as `${NAME}` to keep its password out of the file.
#[derive(Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "Secret")]
#[schemars(with = "Secret")]
pub struct DatabaseUrl {
    url: Url,
    dialect: Dialect,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Postgres,
    /// MariaDB too.
    MySql,
    SqlServer,
}

impl DatabaseUrl {
    /// With its password.
    pub fn expose(&self) -> &Url {
        &self.url
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// None for a Unix socket.
    pub fn address(&self) -> Option<Address> {
        let default_port = match self.dialect {
            Dialect::Postgres => 5432,
            Dialect::MySql => 3306,
            Dialect::SqlServer => 1433,
        };
        let is_overruled = self.url.query_pairs().any(|(key, _)| matches!(&*key, "host" | "port" | "socket"));
        Address::of_url(&self.url, default_port).filter(|_| !is_overruled)
    }
}

impl TryFrom<Secret> for DatabaseUrl {
    type Error = &'static str;

    fn try_from(text: Secret) -> Result<Self, Self::Error> {
        const FORM: &str = "`url` starts with postgres://, mysql:// or sqlserver://, as in postgres://user:password@host/database";
        let url = Url::parse(text.expose().trim()).map_err(|_| FORM)?;
        let dialect = match url.scheme() {
            "postgres" | "postgresql" => Dialect::Postgres,
            "mysql" | "mariadb" => Dialect::MySql,
            "sqlserver" | "mssql" => Dialect::SqlServer,
            _ => return Err(FORM),
        };
        Ok(Self { url, dialect })
    }
}

/// Without the user and the password.
impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let address = self.address().map(|address| address.to_string()).unwrap_or_default();
        write!(f, "{}://{address}{}", self.url.scheme(), self.url.path())
    }
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Strings, names, comments and casts, which are passed over, or else a parameter.
fn tokens(passed_over: &str, by_place: &str) -> Regex {
    let pattern = format!(
        r"(?s){passed_over}|--[^\n]*|/\*.*?\*/|::|\w:\w|:(?<name>[A-Za-z_]\w*)|\$(?<number>\d+){by_place}"
    );
    Regex::new(&pattern).expect("a valid pattern")
}

static POSTGRES: LazyLock<Regex> =
    LazyLock::new(|| tokens(r#"\b[eE]'(?:[^'\\]|\\.)*'|'[^']*'|"[^"]*"|\$\$.*?\$\$"#, ""));
static MYSQL: LazyLock<Regex> =
    LazyLock::new(|| tokens(r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|#[^\n]*"#, r"|(?<next>\?)"));
static SQL_SERVER: LazyLock<Regex> =
    LazyLock::new(|| tokens(r#"'[^']*'|"[^"]*"|\[[^\]]*\]"#, r"|(?<next>\?)"));

impl Dialect {
    /// Puts what `write` gives in place of each `:name`, `$1` and `?`. The last two are named by their number.
    pub fn with_parameters(self, statement: &str, mut write: impl FnMut(&str) -> String) -> String {
        let mut marks = 0;
        let replace = |token: &Captures| match token.name("name").or(token.name("number")) {
            Some(name) => write(name.as_str()),
            None if token.name("next").is_some() => {
                marks += 1;
                write(&marks.to_string())
            }
            None => token[0].to_owned(),
        };
        let tokens = match self {
            Self::Postgres => &POSTGRES,
            Self::MySql => &MYSQL,
            Self::SqlServer => &SQL_SERVER,
        };
        tokens.replace_all(statement.trim().trim_end_matches(';'), replace).into_owned()
    }

    /// The name at each use, in order.
    pub fn parameters(self, statement: &str) -> Vec<String> {
        let mut names = Vec::new();
        self.with_parameters(statement, |name| {
            names.push(name.to_owned());
            String::new()
        });
        names
    }

    pub fn quote(self, name: &str) -> String {
        match self {
            Self::Postgres => format!("\"{}\"", name.replace('"', "\"\"")),
            Self::MySql => format!("`{}`", name.replace('`', "``")),
            Self::SqlServer => format!("[{}]", name.replace(']', "]]")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_stands_outside_strings_and_comments_is_a_parameter() {
        assert_eq!(
            Dialect::Postgres.parameters("select ':a', x::int, :b, \"$1\" -- :c\n, :b+:d, j ? 'k'"),
            ["b", "b", "d"]
        );
        assert_eq!(
            Dialect::MySql.parameters(r"select 'it\'s :a', `:b`, @n := ?, :c, ? # :d"),
            ["1", "c", "2"]
        );
        assert_eq!(Dialect::SqlServer.parameters(r"select 'C:\', [a :b], :c"), ["c"]);
    }

    #[test]
    fn a_url_is_shown_without_its_password() {
        let url =
            DatabaseUrl::try_from(Secret::from("mariadb://lab:hush@db/lis?ssl-mode=required".to_owned()));
        assert_eq!(format!("{:?}", url.unwrap()), "mariadb://db:3306/lis");
    }
}
