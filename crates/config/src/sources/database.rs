//! A source's `database`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::findings::Checker;
use crate::values::seconds;
use crate::{DatabaseUrl, TimeSpan};

/// Each row of a query is a message. It has one of `done`, `follow` and `repeat`.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DatabaseSource {
    pub url: DatabaseUrl,
    /// The SQL that gives the rows.
    pub query: String,
    /// Runs for each accepted row, with its columns as `:name`, and must take it out of the query.
    pub done: Option<String>,
    /// A column that rises. Only rows past the last one read are taken, in its order.
    pub follow: Option<String>,
    /// With `follow`: the value after which to begin. Default: the first row.
    pub start: Option<String>,
    /// Takes every row again at each poll.
    #[serde(default)]
    pub repeat: bool,
    /// The column that holds the message, in the source's format. Default: the whole row, as JSON.
    pub column: Option<String>,
    /// The wait after a look that finds nothing. Default: 5s.
    #[serde(default = "seconds::<5>")]
    pub poll: TimeSpan,
    /// For a statement, and for each further row of the query. Default: 30s.
    #[serde(default = "seconds::<30>")]
    pub timeout: TimeSpan,
}

impl DatabaseSource {
    pub(super) fn check(&self, checker: &mut Checker) {
        if [self.done.is_some(), self.follow.is_some(), self.repeat].iter().filter(|given| **given).count()
            != 1
        {
            checker.fault(
                "`database` has one of `done`, which marks a row as read, `follow`, which names a rising column, and `repeat: true`",
            );
        }
        let dialect = self.url.dialect();
        let names_row = self.done.as_ref().is_none_or(|done| !dialect.parameters(done).is_empty());
        checker.require(
            names_row,
            "done",
            "names its row, as in `where id = :id`, or it would mark rows that were not read",
        );
        let parameters = dialect.parameters(&self.query);
        let is_followed =
            |name: &String| self.follow.as_ref().is_some_and(|column| column.eq_ignore_ascii_case(name));
        checker.require(
            parameters.iter().all(is_followed),
            "query",
            "has no parameter but the column in `follow`",
        );
        checker.require(
            parameters.is_empty() || self.start.is_some(),
            "query",
            "has a parameter, which needs `start`",
        );
        checker.require(self.start.is_none() || self.follow.is_some(), "start", "is for `follow`");
        checker.time("poll", self.poll);
        checker.time("timeout", self.timeout);
    }
}
