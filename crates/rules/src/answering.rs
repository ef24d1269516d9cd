//! The rules at the two ends of a message's way: refusing it, and working on ACKs and answers.

use heptad_hl7::Message;
use heptad_hl7::ack::Code;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::compiler::Compiler;
use crate::destination::{Received, transform};
use crate::matching::Match;
use crate::outline::Outline;
use crate::view::View;
use crate::{Body, Content, Failure, LinkTemplate, Original, Outgoing, Role, Rules, Run, Script, Steps};

/// What some steps outside any destination work on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// A source's ACK.
    Ack,
    /// What a source replies: the receiver's answer, or else the question itself.
    Reply,
    /// A link's answer, which they judge.
    Answer,
}

/// Rejects the messages that it fits. It has `match` and `text`, or else `script`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RefusalRule {
    /// The messages to refuse.
    #[serde(rename = "match")]
    tests: Match,
    /// What the sender is told. It is a template.
    text: Option<String>,
    /// Refuses by returning the text, and accepts by returning nothing.
    script: Option<Script>,
    /// Default: AE.
    code: RefusalCode,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum RefusalCode {
    #[default]
    #[serde(alias = "ae")]
    Ae,
    #[serde(alias = "ar")]
    Ar,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub code: Code,
    /// It may name a patient.
    pub text: String,
}

impl Refusal {
    /// How a refused receipt's reason starts. The rest is not for logs.
    pub const LEAD: &str = "refused by its source";

    pub fn reason(&self) -> String {
        format!("{}: {}", Self::LEAD, self.text)
    }
}

impl RefusalRule {
    pub(crate) fn compile(&mut self, compiler: &mut Compiler) {
        compiler.at("match", |compiler| self.tests.compile(compiler));
        match (&mut self.script, &self.text) {
            (Some(script), None) => compiler.at("script", |compiler| compiler.script(script, Role::Link)),
            (None, Some(_)) if !self.tests.is_empty() => {}
            _ => compiler.fault("a refusal has `match` and `text`, or a `script`"),
        }
    }

    fn text_for(&self, body: Body, view: View, run: &Run) -> Result<Option<String>, String> {
        let holds = self.tests.holds_with(view, None);
        run.check().map_err(|cause| cause.to_string())?;
        match (&self.script, &self.text) {
            (Some(script), _) if holds => {
                let returned = script.call(Some(body), run)?.into_iter().next();
                let text = returned.map(|content| String::from_utf8_lossy(content.bytes()).into_owned());
                Ok(text.filter(|text| !matches!(text.trim(), "" | "false" | "null")))
            }
            (_, Some(text)) if holds => {
                LinkTemplate::new(text).fill(body, run, |value| Ok(value.to_owned())).map(Some)
            }
            _ => Ok(None),
        }
    }
}

impl Rules {
    pub fn may_refuse(&self, source: &str) -> bool {
        self.refusals.contains_key(source)
    }

    /// By the first of its source's rules that fits the message. An error is a script's.
    pub fn refusal(&self, body: Body, run: &Run) -> Result<Option<Refusal>, String> {
        let Some(rules) = self.refusals.get(&run.arrival().source) else { return Ok(None) };
        let content = body.content().map_err(|cause| cause.to_string())?;
        if let Content::Other(document) = &content {
            run.read_from(document);
        }
        let message =
            Message::parse_in(content.hl7_or_blank(), body.charset).map_err(|error| error.to_string())?;
        let outline = Outline::new(&message);
        for rule in rules {
            if let Some(text) = rule.text_for(body, View::new(&outline, run), run)? {
                let code = match rule.code {
                    RefusalCode::Ae => Code::ApplicationError,
                    RefusalCode::Ar => Code::ApplicationReject,
                };
                return Ok(Some(Refusal { code, text }));
            }
        }
        Ok(None)
    }

    /// Those of a source or a link, if it has any.
    pub fn steps(&self, stage: Stage, name: &str) -> Option<&Steps> {
        self.stages.get(&stage)?.get(name)
    }
}

impl Steps {
    /// What these steps make of one message: nothing after `drop()`, and several after a split.
    pub fn apply(&self, body: Body, run: &Run) -> Result<Vec<Outgoing>, Failure> {
        let unreadable = |cause| Failure::new("it cannot be read", cause);
        let (text, document) = body.read().map_err(unreadable)?;
        let message = Message::parse_in(&text, body.charset).map_err(|error| unreadable(error.into()))?;
        let original = Original { bytes: body.bytes, charset: body.charset, message: &message };
        run.undoing_failure(|| transform(self, Default::default(), &Received { original, document }, run))
    }
}
