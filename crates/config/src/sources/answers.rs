//! What a source says to its senders: `acknowledge` and `reply`.

use heptad_rules::{ScriptSource, StageSteps};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{AmongRules, Source, SourceKind, SourceSteps};
use crate::findings::Checker;
use crate::values::seconds;
use crate::{Config, TimeSpan};

/// Changes each ACK. `vars.message` is the text of the message that it answers.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Acknowledge {
    /// Steps that change the ACK.
    transform: SourceSteps,
    /// A script that changes the ACK.
    script: AmongRules<Option<ScriptSource>>,
}

/// Holds the sender, and gives it an answer in place of the ACK.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    /// The destination whose receiver answers. Without it, `transform` or `script` makes the answer from the question.
    pub from: Option<String>,
    /// After this, the sender gets a negative ACK. Default: 10s.
    #[serde(default = "seconds::<10>")]
    pub timeout: TimeSpan,
    /// Steps that change the answer, or make it.
    #[serde(default)]
    transform: SourceSteps,
    /// A script that changes the answer, or makes it.
    #[serde(default)]
    script: AmongRules<Option<ScriptSource>>,
}

fn either<'a>(transform: &'a SourceSteps, script: &'a Option<ScriptSource>) -> Option<StageSteps<'a>> {
    let steps = (!transform.0.is_empty()).then(|| StageSteps::Transform(&transform.0));
    steps.or(script.as_ref().map(StageSteps::Script))
}

impl Acknowledge {
    pub(crate) fn steps(&self) -> Option<StageSteps<'_>> {
        either(&self.transform, &self.script.0)
    }
}

impl Reply {
    pub(crate) fn steps(&self) -> Option<StageSteps<'_>> {
        either(&self.transform, &self.script.0)
    }
}

pub(super) fn check(config: &Config, (name, source): (&str, &Source), checker: &mut Checker) {
    const NEEDS_SENDER: &str = "is for `mllp` and `http`, whose senders wait for an answer";
    const ONE_OF: &str = "has `transform` or `script`, not both";
    let has_sender = matches!(source.kind(), Some(SourceKind::Mllp(_) | SourceKind::Http(_)));
    let Acknowledge { transform, script } = &source.acknowledge;
    checker.require(has_sender || source.acknowledge.steps().is_none(), "acknowledge", NEEDS_SENDER);
    checker.require(transform.0.is_empty() || script.0.is_none(), "acknowledge", ONE_OF);

    let Some(reply) = &source.reply else { return };
    checker.require(has_sender, "reply", NEEDS_SENDER);
    checker.require(reply.transform.0.is_empty() || reply.script.0.is_none(), "reply", ONE_OF);
    checker.require(
        reply.from.is_some() || reply.steps().is_some(),
        "reply",
        "needs `from`, `script` or `transform`",
    );
    checker.require(
        source.drop_repeats.is_none(),
        "drop_repeats",
        "would leave a question that is asked again unanswered",
    );
    let mut checker = checker.within("reply");
    checker.require((1..=3_600_000).contains(&reply.timeout.0.as_millis()), "timeout", "is from 1ms to 1h");
    if let Some(from) = &reply.from {
        let destinations = config.rules.destinations();
        checker.require_known("from", "destination", from, destinations.iter().map(|it| &it.name));
        let is_closed = destinations.iter().any(|it| it.name == *from && it.enabled && !it.takes_from(name));
        checker.require(!is_closed, "from", "names a destination whose `sources` leave this one out");
    }
}
