//! Finds what scripts that run together need: code templates, databases, other channels, and all that Heptad lacks.

use std::collections::BTreeSet;

use heptad_e4x::{Reference, Value};

use super::Script;
use crate::channel::Draft;
use crate::report::{Note, State};

/// What Mirth gives to some scripts only.
const OF_STAGES: &str = "msg tmp template message response responseStatus responseStatusMessage responseErrorMessage \
    resultMap reader arguments";

const SLEEP: &str =
    "`Thread.sleep` does not wait here. If it spared a receiver, give the link a `rate_limit`";

/// What works here, and not quite as in Mirth.
const CAUTIONS: [(&str, &str); 9] = [
    ("java.lang.Thread", SLEEP),
    ("Packages.java.lang.Thread", SLEEP),
    ("eval", "`eval` reads standard JavaScript here, without E4X. Check what it is given"),
    ("Function", "`Function` reads standard JavaScript here, without E4X. Check what it is given"),
    (
        "alerts.sendAlert",
        "`alerts.sendAlert` only writes to the message's journey. To be told, throw an error, which parks the copy",
    ),
    ("XmlUtil.prettyPrint", "`XmlUtil.prettyPrint` may lay XML out differently. Compare its output"),
    (
        "XmlUtil.toJson",
        "`XmlUtil.toJson` may differ in namespaces and in what it takes for a number. Compare its output",
    ),
    (
        "JsonUtil.toXml",
        "`JsonUtil.toXml` may differ in namespaces and in its declaration. Compare its output",
    ),
    ("JsonUtil.prettyPrint", "`JsonUtil.prettyPrint` may lay JSON out differently. Compare its output"),
];

/// The keys of `sourceMap` that Mirth's connectors fill, and Heptad's do not.
const ABSENT_KEYS: &str = "fileDirectory fileSize fileLastModified localAddress localPort sourceChannelId sourceChannelIds \
    sourceMessageId sourceMessageIds batchSequenceId batchId batchComplete pollId pollSequenceId pollComplete protocol url";

pub(crate) struct Review {
    /// The code templates that are needed, and then the scripts themselves.
    pub all: Vec<Script>,
    templates: usize,
}

impl Review {
    /// A code template is needed if it declares a name that is used. One that declares nothing always is.
    pub fn new(scripts: &[Script], draft: &mut Draft) -> Self {
        let (templates, export, id) =
            (&draft.context.templates, draft.context.export, draft.channel.text("id"));
        let serves = |index: &usize| export.serves(templates[*index].0, id);
        let is_bare = |index: &usize| {
            templates[*index].1.usage.top_level.is_empty() && templates[*index].1.fault.is_none()
        };
        let mut needed = BTreeSet::from_iter(
            (0..templates.len()).filter(|index| !scripts.is_empty() && serves(index) && is_bare(index)),
        );
        let mut open = Vec::from_iter(scripts.iter().chain(needed.iter().map(|&index| &templates[index].1)));
        while let Some(script) = open.pop() {
            for reference in &script.usage.references {
                let declares = |index: &usize| templates[*index].1.usage.top_level.contains(reference.root());
                let mut found = Vec::from_iter((0..templates.len()).filter(declares).filter(serves));
                if found.is_empty()
                    && !script.usage.declared.contains(reference.root())
                    && !draft.context.dialect.has_path(reference.root())
                {
                    found.extend(
                        (0..templates.len()).find(declares).filter(|_| reference.arguments.is_some()),
                    );
                    let words = format!(
                        "`{}` is in a library that Mirth does not give to this channel. It is used all the same",
                        reference.root()
                    );
                    draft.notes.extend(
                        found
                            .first()
                            .map(|_| Note::at(State::Attention, &script.path, reference.line, words)),
                    );
                }
                open.extend(
                    found.into_iter().filter(|&index| needed.insert(index)).map(|index| &templates[index].1),
                );
            }
        }
        Self {
            all: needed.iter().map(|&index| &templates[index].1).chain(scripts).cloned().collect(),
            templates: needed.len(),
        }
    }

    pub fn template_paths(&self) -> Vec<&str> {
        self.all[..self.templates].iter().map(|script| &*script.path).collect()
    }

    pub fn references(&self) -> impl Iterator<Item = (&Script, &Reference)> {
        self.all
            .iter()
            .flat_map(|script| script.usage.references.iter().map(move |reference| (script, reference)))
    }

    /// The file and the line.
    pub fn first_use(&self, names: &[&str]) -> Option<(&str, usize)> {
        self.all.iter().find_map(|script| Some((&*script.path, script.first_use(names)?)))
    }

    pub fn calls(&self, method: &str) -> bool {
        self.all.iter().any(|script| script.usage.methods.contains_key(method))
    }

    /// The calls of a method, whatever it is called on.
    pub fn calls_of<'r>(&'r self, method: &'r str) -> impl Iterator<Item = (&'r Script, usize, &'r [Value])> {
        let calls =
            self.references().filter(move |(_, reference)| reference.path.rsplit('.').next() == Some(method));
        calls
            .filter_map(|(script, reference)| Some((script, reference.line, reference.arguments.as_deref()?)))
    }

    /// What a variable holds, if it is given one value only, and the script that gives it.
    pub fn resolve<'r>(&'r self, script: &'r Script, value: &'r Value) -> (&'r Script, &'r Value) {
        let Value::Path(name) = value else { return (script, value) };
        let holder =
            std::iter::once(script).chain(&self.all).find(|script| script.usage.assigned.contains_key(name));
        match holder.map(|holder| (holder, &holder.usage.assigned[name][..])) {
            Some((holder, [only])) => (holder, only),
            _ => (script, value),
        }
    }

    /// The text that a value stands for, if it is in the script or in the configuration map.
    pub fn text_of(&self, script: &Script, value: &Value, draft: &Draft) -> Option<String> {
        match self.resolve(script, value).1 {
            Value::Text(text, _) => Some(text.clone()),
            Value::Call(path, key) if ["$", "$cfg", "configurationMap.get"].contains(&&**path) => {
                draft.context.export.configuration.get(key).cloned()
            }
            _ => None,
        }
    }

    pub fn judge(&self, draft: &mut Draft) {
        for script in &self.all {
            let mut note =
                |state, line, words: String| draft.notes.push(Note::at(state, &script.path, line, words));
            let fault = script.fault.clone().or_else(|| draft.context.dialect.syntax_fault(&script.text));
            if let Some(fault) = fault {
                note(
                    State::Unsupported,
                    fault.line,
                    format!("The script cannot be read: {}. Mend it", fault.reason),
                );
            }
            for &line in &script.usage.constants_in_loops {
                note(State::Attention, line, "In Mirth a `const` in a loop keeps its first value, and here it does not. Check which is meant".to_owned());
            }
            for (name, words) in CAUTIONS {
                script
                    .first_use(&[name])
                    .into_iter()
                    .for_each(|line| note(State::Attention, line, words.to_owned()));
            }
            let mut named = BTreeSet::new();
            for reference in &script.usage.references {
                if let Some(words) = self.lack(script, reference, draft.context) {
                    named.extend(reference.path.split('.'));
                    note(State::Attention, reference.line, words);
                }
            }
            let is_own = |name: &String| {
                self.all.iter().any(|script| {
                    script.usage.properties.contains(name) || script.usage.declared.contains(name)
                })
            };
            for (name, &line) in &script.usage.methods {
                if !draft.context.dialect.has_method(name) && !is_own(name) && !named.contains(&**name) {
                    note(
                        State::Attention,
                        line,
                        format!("No object here has the method `{name}`, so this line will fail. Rewrite it"),
                    );
                }
            }
        }
    }

    fn lack(&self, script: &Script, reference: &Reference, context: &crate::site::Context) -> Option<String> {
        let (root, mut path) = (reference.root(), reference.path.clone());
        let key = match reference.arguments.as_deref() {
            Some([Value::Text(key, _)]) => &**key,
            _ => "",
        };
        match &*path {
            "$s" | "sourceMap.get" | "$"
                if ABSENT_KEYS.split(' ').any(|absent| absent == key) && (path != "$" || key != "url") =>
            {
                return Some(format!("`sourceMap` has no `{key}` here. Do without it"));
            }
            "$cfg" | "configurationMap.get"
                if !key.is_empty() && !context.export.configuration.contains_key(key) =>
            {
                return Some(format!(
                    "The configuration map has no `{key}`. Import the map too, or add the key to the lookup `configurationMap`"
                ));
            }
            "Iterator" if !script.usage.declared.contains(root) => {
                return Some(
                    "Rhino's `Iterator` is not available. Use `for each`, or `Object.entries`".to_owned(),
                );
            }
            _ if path.ends_with("MessageDigest.getInstance") && !key.to_uppercase().starts_with("SHA") => {
                return Some(
                    "`MessageDigest` has only SHA-1 and SHA-2 here. Check which hash this line needs"
                        .to_owned(),
                );
            }
            _ if super::maps::puts_code(script, reference) => {
                return Some(
                    "A function in a map lasts only as long as this script. Make it a code template"
                        .to_owned(),
                );
            }
            _ if OF_STAGES.split_whitespace().any(|name| name == root) => return None,
            _ => {}
        }
        if self.all.iter().any(|script| script.usage.declared.contains(root)) {
            // A variable may stand for a class.
            let variable = Value::Path(root.to_owned());
            let Value::Path(class) = self.resolve(script, &variable).1 else { return None };
            let is_java = ["Packages.", "java.", "org."].iter().any(|start| class.starts_with(start));
            path = (is_java && context.dialect.has_path(class)).then(|| path.replacen(root, class, 1))?;
        }
        let packages = self
            .calls_of("importPackage")
            .chain(self.calls_of("importClass"))
            .chain(self.calls_of("JavaImporter"))
            .flat_map(|(_, _, arguments)| arguments);
        let mut imported = packages.filter_map(|package| match package {
            Value::Path(package) => {
                Some(format!("{}.{path}", package.strip_suffix(&format!(".{root}")).unwrap_or(package)))
            }
            _ => None,
        });
        let last = path.rsplit('.').next().unwrap_or_default();
        let is_added = self.all[..self.templates].iter().any(|script| script.usage.properties.contains(root))
            || path.contains('.')
                && context.dialect.has_path(root)
                && self.all.iter().any(|script| script.usage.properties.contains(last));
        if context.dialect.has_path(&path)
            || is_added
            || root.starts_with(char::is_uppercase) && imported.any(|path| context.dialect.has_path(&path))
        {
            return None;
        }
        Some(match path.starts_with(char::is_uppercase) || context.dialect.has_path(root) {
            true => format!(
                "`{path}` is not available, so this line will fail. Rewrite it with what docs/mirth.md lists"
            ),
            false => format!(
                "`{root}` is defined nowhere, so this line will fail. If it is a code template, import its library too"
            ),
        })
    }
}
