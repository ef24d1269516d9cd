//! Scripts as the configuration gives them, and the traits through which an engine runs them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use heptad_formats::text;
use heptad_hl7::Charset;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::lookup::Table;
use crate::transform::Cause;
use crate::{Body, Connector, Content, Mirth, Place, Run};

/// Where a script's text is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ScriptSource {
    File(String),
    Code(Inline),
}

/// A script that the configuration itself describes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Inline {
    JavaScript(String),
    Mirth(Box<Mirth>),
}

/// A script's text, with the file and the line at which it starts.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Code {
    pub file: String,
    pub line: usize,
    pub text: String,
}

impl Code {
    pub fn read(file: &str, read: &mut dyn FnMut(&str) -> std::io::Result<Vec<u8>>) -> Result<Self, String> {
        let bytes = read(file).map_err(|error| format!("cannot read {file}: {error}"))?;
        let (text, _) = text::decode(&bytes, Charset::UTF_8)
            .map_err(|_| format!("{file} is not UTF-8; save it as UTF-8"))?;
        Ok(Self { file: file.to_owned(), line: 1, text: text::with_line_feeds(&text) })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// An expression, or statements that return.
    Match,
    Transform,
    Link,
    Timer,
}

/// It may quote a value, so it goes to the journey and never to a log.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{file}{}: {reason}", line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct ScriptError {
    pub file: String,
    pub line: Option<usize>,
    pub reason: String,
}

pub trait Engine {
    /// Checks the syntax, and runs nothing.
    fn compile(&self, code: Code, role: Role) -> Result<Arc<dyn Program>, ScriptError>;

    fn compile_mirth(&self, connector: &Connector, role: Role) -> Result<Arc<dyn Program>, ScriptError>;
}

pub trait Program: fmt::Debug + Send + Sync {
    /// It may block, as the run's world does.
    fn run(&self, call: Call) -> Result<Returned, ScriptError>;
}

/// What a script is given.
pub struct Call {
    /// A timer has none.
    pub content: Option<Content>,
    /// What a `for_each` or a `where` is looking at.
    pub focus: Place,
    /// Of `\Xhh\` escapes.
    pub charset: Charset,
    pub run: Run,
    pub lookups: Lookups,
    pub fhir: Arc<heptad_fhir::Settings>,
}

pub enum Returned {
    Holds(bool),
    /// None after `drop()`.
    Messages(Vec<Content>),
}

#[derive(Debug, Clone, Default)]
pub struct Lookups(pub(crate) Arc<BTreeMap<String, Arc<Table>>>);

impl Lookups {
    pub fn get(&self, table: &str, key: &str) -> Result<Option<&str>, String> {
        let known = || Vec::from_iter(self.0.keys().map(String::as_str));
        Ok(self.0.get(table).ok_or_else(|| crate::unknown_name("lookup", table, &known()))?.get(key))
    }
}

/// JavaScript: `file` or `code`, or just the code.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(from = "ScriptSource")]
#[schemars(with = "ScriptSource")]
pub struct Script {
    pub(crate) source: ScriptSource,
    #[serde(skip)]
    pub(crate) compiled: Option<(Arc<dyn Program>, Lookups)>,
    #[serde(skip)]
    pub(crate) fhir: Arc<heptad_fhir::Settings>,
}

impl From<ScriptSource> for Script {
    fn from(source: ScriptSource) -> Self {
        Self { source, compiled: None, fhir: Arc::default() }
    }
}

impl Script {
    /// Runs a link's script on a copy, or a timer's on nothing, and gives what it returns.
    pub fn call(&self, body: Option<Body>, run: &Run) -> Result<Vec<Content>, String> {
        let charset = body.map(|body| body.charset).unwrap_or_default();
        let call = || self.transform(body.map(Body::content).transpose()?, charset, run);
        run.undoing_failure(call).map_err(|cause| cause.to_string())
    }

    pub(crate) fn transform(
        &self,
        content: Option<Content>,
        charset: Charset,
        run: &Run,
    ) -> Result<Vec<Content>, Cause> {
        Ok(match self.run(content, Place::default(), charset, run)? {
            Returned::Messages(messages) => messages,
            Returned::Holds(_) => Vec::new(),
        })
    }

    pub(crate) fn run(
        &self,
        content: Option<Content>,
        focus: Place,
        charset: Charset,
        run: &Run,
    ) -> Result<Returned, Cause> {
        let (program, lookups) =
            self.compiled.as_ref().ok_or_else(|| Cause::other("the script did not compile"))?;
        run.outage().map_or(Ok(()), |outage| Err(Cause::other(outage)))?;
        program
            .run(Call {
                content,
                focus,
                charset,
                run: run.clone(),
                lookups: lookups.clone(),
                fhir: self.fhir.clone(),
            })
            .map_err(Cause::other)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ScriptKeys {
    /// A file of JavaScript.
    file: Option<String>,
    /// JavaScript, in which `${…}` is JavaScript's own.
    code: Option<String>,
    /// The scripts of a connector that was imported from Mirth.
    mirth: Option<Box<Mirth>>,
}

impl<'de> Deserialize<'de> for ScriptSource {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SourceVisitor)
    }
}

struct SourceVisitor;

impl<'de> Visitor<'de> for SourceVisitor {
    type Value = ScriptSource;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JavaScript, or `file` or `code`")
    }

    fn visit_str<E: Error>(self, code: &str) -> Result<ScriptSource, E> {
        if code.ends_with(".js") && !code.contains(char::is_whitespace) {
            return Err(E::custom(format!("this would be read as code; write `{{ file: {code} }}`")));
        }
        Ok(ScriptSource::Code(Inline::JavaScript(code.to_owned())))
    }

    fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<ScriptSource, A::Error> {
        match ScriptKeys::deserialize(MapAccessDeserializer::new(keys))? {
            ScriptKeys { file: Some(file), code: None, mirth: None } => Ok(ScriptSource::File(file)),
            ScriptKeys { file: None, code: Some(code), mirth: None } => {
                Ok(ScriptSource::Code(Inline::JavaScript(code)))
            }
            ScriptKeys { file: None, code: None, mirth: Some(mirth) } => {
                Ok(ScriptSource::Code(Inline::Mirth(mirth)))
            }
            _ => Err(A::Error::custom("a script has one of `file` and `code`, or else `mirth`")),
        }
    }
}

impl JsonSchema for ScriptSource {
    fn schema_name() -> Cow<'static, str> {
        "ScriptSource".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "type": "string" }, generator.subschema_for::<ScriptKeys>()] })
    }
}
