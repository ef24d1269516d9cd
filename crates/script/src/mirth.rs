//! Mirth's dialect: its run-time library, and a connector's files put together as one script.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;
use std::time::Duration;

use heptad_e4x::{SyntaxError, translate};
use heptad_rules::{Code, Connector, ScriptError};
use regex::Regex;
use ring::digest;

use crate::Limits;
use crate::sandbox::{Flavour, Sandbox};

/// Makes the object that the library adds to.
pub(crate) const START: &str = include_str!("../js/mirth/start.js");

/// Each is a function that adds to that object, in this order.
pub(crate) const LIBRARY: [&str; 24] = [
    include_str!("../js/mirth/nodes.js"),
    include_str!("../js/mirth/markup.js"),
    include_str!("../js/mirth/e4x.js"),
    include_str!("../js/mirth/hl7.js"),
    include_str!("../js/mirth/strict.js"),
    include_str!("../js/mirth/delimited.js"),
    include_str!("../js/mirth/types.js"),
    include_str!("../js/mirth/java.js"),
    include_str!("../js/mirth/java-lang.js"),
    include_str!("../js/mirth/java-math.js"),
    include_str!("../js/mirth/java-util.js"),
    include_str!("../js/mirth/java-codecs.js"),
    include_str!("../js/mirth/date-patterns.js"),
    include_str!("../js/mirth/java-dates.js"),
    include_str!("../js/mirth/java-time.js"),
    include_str!("../js/mirth/storage.js"),
    include_str!("../js/mirth/maps.js"),
    include_str!("../js/mirth/requests.js"),
    include_str!("../js/mirth/conversions.js"),
    include_str!("../js/mirth/responses.js"),
    include_str!("../js/mirth/database.js"),
    include_str!("../js/mirth/velocity.js"),
    include_str!("../js/mirth/globals.js"),
    include_str!("../js/mirth/connector.js"),
];

/// The file that the engine knows an assembly by.
const ASSEMBLY: &str = "<mirth>";
const GIVEN: &str = "msg,tmp,template,message,response,responseStatus,responseStatusMessage,responseErrorMessage,resultMap,reader";

/// The methods of objects that the library makes only while a script runs.
static LATE_METHOD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(\w+): \(|\bconst (next|update|digest|getColumnName) =|\b(getColumnLabel|getMessageId):")
        .expect("a valid pattern")
});

/// A function that starts the code templates and gives each stage's functions, so that they share one scope.
pub(crate) struct Assembly {
    pub code: Code,
    /// As JSON.
    pub settings: String,
    channel: String,
    /// By its first line in `code`, each file and how many lines it has.
    files: BTreeMap<usize, (String, usize)>,
}

impl Assembly {
    /// `check` compiles one translated file.
    pub fn new(
        connector: &Connector,
        check: impl Fn(&Code) -> Result<(), ScriptError>,
    ) -> Result<Self, ScriptError> {
        let mut text = format!("(function ($given) {{ var {{{GIVEN}}} = $given; return function () {{\n");
        let (mut files, mut line) = (BTreeMap::new(), 2);
        let mut add = |text: &mut String, Code { file, text: source, .. }: &Code| {
            let fault =
                |SyntaxError { line, reason }| ScriptError { file: file.clone(), line: Some(line), reason };
            let code = Code { file: file.clone(), line: 1, text: translate(source).map_err(fault)?.code };
            check(&code)?;
            let length = code.text.matches('\n').count() + 1;
            files.insert(line, (code.file, length));
            line += length;
            text.extend([&code.text, "\n"]);
            Ok(())
        };
        connector.code_templates.iter().try_for_each(|code| add(&mut text, code))?;
        text += ";return { variables: () => ({ msg, tmp, responseStatus }),";
        for (stage, codes) in &connector.stages {
            text += &format!("{stage}: [");
            for code in codes {
                text += "function () {";
                add(&mut text, code)?;
                text += "},";
            }
            text += "],";
        }
        text += "}; }(); })";

        let mut settings = serde_json::json!(connector.settings);
        settings["stages"] = connector.stages.iter().map(|(stage, codes)| (*stage, codes.len())).collect();
        let digest_of =
            |codes: &[Code]| hex::encode(digest::digest(&digest::SHA256, codes[0].text.as_bytes()));
        let deployed = connector.stages.iter().filter(|(stage, _)| stage.ends_with("deploy"));
        settings["deployment"] = deployed.map(|(stage, codes)| (*stage, digest_of(codes))).collect();
        let (code, channel) =
            (Code { file: ASSEMBLY.to_owned(), line: 1, text }, connector.settings.channel().to_owned());
        Ok(Self { code, settings: settings.to_string(), channel, files })
    }

    /// Gives an error the user's own file and line, and takes the translator's mark from a method's name.
    pub fn locate(&self, error: ScriptError) -> ScriptError {
        if error.file != ASSEMBLY {
            return error;
        }
        let own = |line: usize| {
            self.files
                .range(..=line)
                .next_back()
                .map(|(first, (file, length))| (file.clone(), Some((line - first + 1).min(*length))))
        };
        let (file, line) =
            error.line.and_then(own).unwrap_or_else(|| (format!("channel {}", self.channel), None));
        ScriptError { file, line, reason: error.reason.replace("$' of ", "' of ") }
    }
}

/// Says what the dialect has, and runs no script.
pub struct Dialect {
    sandbox: Sandbox,
    methods: HashSet<String>,
}

impl Dialect {
    pub fn new() -> Result<Self, ScriptError> {
        let limits = Limits { time: Duration::ZERO, memory_bytes: 256 << 20 };
        let sandbox = Sandbox::new(&[], limits, Flavour::Mirth, false)?;
        let late = LIBRARY.iter().flat_map(|file| LATE_METHOD.captures_iter(file));
        let late = late
            .filter_map(|found| found.iter().skip(1).flatten().next().map(|name| name.as_str().to_owned()));
        let methods = sandbox.ask::<Vec<String>>("propertyNames", "")?.into_iter().chain(late);
        Ok(Self {
            methods: methods.chain(heptad_e4x::METHODS.split_whitespace().map(str::to_owned)).collect(),
            sandbox,
        })
    }

    /// A global, and properties after it with dots: `DateUtil.getDate`, `java.util.ArrayList`.
    pub fn has_path(&self, path: &str) -> bool {
        self.sandbox.ask("hasPath", path).unwrap_or(false)
    }

    /// Whether any kind of object has it.
    pub fn has_method(&self, name: &str) -> bool {
        self.methods.contains(name)
    }

    pub fn syntax_fault(&self, script: &str) -> Option<SyntaxError> {
        let check = |text| self.sandbox.check(&Code { file: ASSEMBLY.to_owned(), line: 1, text }, false);
        let fault = |error: ScriptError| SyntaxError { line: error.line.unwrap_or(1), reason: error.reason };
        translate(script).and_then(|translation| check(translation.code).map_err(fault)).err()
    }

    /// What a `${…}` template has that is not understood, in words for its user.
    pub fn template_faults(&self, template: &str) -> Vec<String> {
        self.sandbox.ask("templateFaults", template).unwrap_or_else(|error| vec![error.reason])
    }
}
