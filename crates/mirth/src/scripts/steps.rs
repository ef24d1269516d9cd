//! A filter's rules and a transformer's steps as one script each, which does what Mirth's own does.

use std::sync::LazyLock;

use regex::Regex;

use crate::element::Element;

static KEY: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r"\[\s*([^\]]+?)\s*\]|\.(@?[\w$]+)"));

/// The enabled ones. Before 3.5 they are under `rules` and `steps`.
pub(crate) fn enabled(owner: &Element) -> Vec<&Element> {
    all(owner).filter(|element| !element.is_not("enabled")).collect()
}

fn all(owner: &Element) -> impl Iterator<Item = &Element> {
    ["elements", "rules", "steps", "properties/children"].into_iter().flat_map(|path| owner.items(path))
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}

fn indented(code: &str) -> String {
    // A line that goes on after a backslash, or within XML, would take the indent into its text.
    if code.contains("\\\n") || code.contains("</") {
        return format!("{}\n", code.trim_end());
    }
    code.trim_end()
        .lines()
        .map(|line| if line.is_empty() { "\n".to_owned() } else { format!("\t{line}\n") })
        .collect()
}

fn heading(element: &Element) -> String {
    let name = Vec::from_iter(element.text("name").split_whitespace()).join(" ");
    if name.is_empty() { name } else { format!("// {name}\n") }
}

/// Writes the scripts, and collects the kinds of step that it cannot.
#[derive(Default)]
pub(crate) struct Writer {
    pub unknown: Vec<String>,
}

impl Writer {
    /// The body of a function that says whether a message passes.
    pub fn filter(&mut self, filter: &Element) -> String {
        let rules = enabled(filter);
        let code = match rules[..] {
            [] => return String::new(),
            [only] => heading(only) + &self.rule(only),
            _ => self.joined(&rules, "return ", ";"),
        };
        code + &disabled(filter)
    }

    /// Each rule as a function, and then their calls with `&&` and `||` between them.
    fn joined(&mut self, rules: &[&Element], before: &str, after: &str) -> String {
        let (mut functions, mut test) = (String::new(), String::new());
        for (number, rule) in (1..).zip(rules) {
            functions += &format!(
                "{}var rule{number} = function () {{\n{}}};\n\n",
                heading(rule),
                indented(&self.rule(rule))
            );
            test += if number == 1 {
                ""
            } else if rule.text("operator") == "OR" {
                " || "
            } else {
                " && "
            };
            test += &format!("rule{number}() == true");
        }
        format!("{functions}{before}{test}{after}\n")
    }

    fn rule(&mut self, rule: &Element) -> String {
        match rule.kind() {
            "RuleBuilderRule" => {
                format!("return {};\n", condition(rule, &format!("{}.length", rule.text("field"))))
            }
            "IteratorRule" => {
                let (needs_all, children) = (rule.is("properties/intersectIterations"), enabled(rule));
                let stop = if rule.is("properties/breakEarly") { " break;" } else { "" };
                let (before, after) = (
                    if needs_all { "if (!(" } else { "if ((" },
                    format!(")) {{ accepted = {};{stop} }}", !needs_all),
                );
                let body =
                    if children.is_empty() { String::new() } else { self.joined(&children, before, &after) };
                format!("var accepted = {needs_all};\n{}return accepted;\n", repeated(rule, &body))
            }
            _ => self.written(rule),
        }
    }

    pub fn transformer(&mut self, transformer: &Element) -> String {
        let steps = enabled(transformer);
        if steps.is_empty() {
            return String::new();
        }
        let each = steps.into_iter().map(|step| {
            let mut collected = Vec::new();
            let code = self.step(step, &[], &mut collected);
            let lists =
                String::from_iter(collected.iter().map(|(list, _)| format!("var {list} = Lists.list();\n")));
            let puts =
                String::from_iter(collected.iter().map(|(list, put)| format!("{put}{list}.toArray());\n")));
            format!("{}{lists}{code}{puts}", heading(step))
        });
        Vec::from_iter(each).join("\n") + &disabled(transformer)
    }

    /// `indexes` are the variables of the Iterators around it. Within one, a Mapper adds to a list in `collected`.
    fn step(&mut self, step: &Element, indexes: &[&str], collected: &mut Vec<(String, String)>) -> String {
        let mapping = Some(step.text("mapping").trim()).filter(|code| !code.is_empty()).unwrap_or("''");
        match step.kind() {
            "MapperStep" => {
                let map = match step.text("scope") {
                    "CONNECTOR" => "connectorMap",
                    "GLOBAL_CHANNEL" => "globalChannelMap",
                    "GLOBAL" => "globalMap",
                    "RESPONSE" => "responseMap",
                    _ => "channelMap",
                };
                let mut put = format!("{map}.put({}, ", quoted(step.text("variable")));
                if !indexes.is_empty() {
                    let list = format!(
                        "_{}",
                        step.text("variable").replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "")
                    );
                    collected.push((list.clone(), std::mem::replace(&mut put, format!("{list}.add("))));
                }
                let gap = if mapping.contains("//") { "\n" } else { " " };
                format!(
                    "try {{ var mapping = {mapping};{gap}}} catch (e) {{ mapping = ''; }}\n{put}{});\n",
                    validated("mapping", step)
                )
            }
            "MessageBuilderStep" => {
                let target = step.text("messageSegment").trim();
                format!("{}{target} = {};\n", parents(target, indexes), validated(mapping, step))
            }
            "IteratorStep" => {
                let indexes = [indexes, &[step.text("properties/indexVariable")]].concat();
                let each = enabled(step)
                    .into_iter()
                    .map(|child| heading(child) + &self.step(child, &indexes, collected));
                repeated(step, &Vec::from_iter(each).join("\n"))
            }
            "DestinationSetFilterStep" => {
                let chosen = step.texts("metaDataIds").join(", ");
                let call = match step.text("behavior") {
                    "REMOVE_ALL" => "removeAll()".to_owned(),
                    "REMOVE_ALL_EXCEPT" => format!("removeAllExcept([{chosen}])"),
                    _ => format!("remove([{chosen}])"),
                };
                let test = condition(step, &format!("getArrayOrXmlLength({})", step.text("field")));
                format!("if ({test}) {{\n\tdestinationSet.{call};\n}}\n")
            }
            _ => self.written(step),
        }
    }

    /// Before 3.5, every kind of step carries its script.
    fn written(&mut self, element: &Element) -> String {
        let is_old = matches!(&*element.name, "step" | "rule");
        let kind = if is_old { element.text("type") } else { element.kind() };
        if matches!(
            kind,
            "JavaScriptStep"
                | "JavaScriptRule"
                | "JavaScript"
                | "Mapper"
                | "Message Builder"
                | "Rule Builder"
        ) {
            return format!("{}\n", super::with_line_feeds(element.text("script")).trim_end());
        }
        let what = match kind {
            "XsltStep" | "XSLT Step" => "an XSLT step".to_owned(),
            _ if kind.starts_with("External") => format!(
                "the external script {}",
                element.find("scriptPath").or(element.find("script")).map_or("", Element::value)
            ),
            _ => format!("a step of the kind {kind}"),
        };
        let code = format!(
            "throw new Error({});\n",
            quoted(&format!("{} was not imported", what.replace(['\r', '\n'], " ")))
        );
        self.unknown.push(what);
        code
    }
}

/// The disabled ones, as comments.
fn disabled(owner: &Element) -> String {
    let comment = |element: &Element| {
        let mut writer = Writer::default();
        let code = if element.kind().ends_with("Rule") {
            writer.rule(element)
        } else {
            writer.step(element, &[], &mut Vec::new())
        };
        format!(
            "\n// Disabled:\n{}{}",
            heading(element),
            String::from_iter(code.lines().map(|line| format!("// {line}\n")))
        )
    };
    all(owner).filter(|element| element.is_not("enabled")).map(comment).collect()
}

fn repeated(iterator: &Element, body: &str) -> String {
    let (index, target) = (iterator.text("properties/indexVariable"), iterator.text("properties/target"));
    format!(
        "for (var {index} = 0; {index} < getArrayOrXmlLength({target}); {index}++) {{\n{}}}\n",
        indented(body)
    )
}

fn condition(rule: &Element, length: &str) -> String {
    let field = rule.text("field");
    let values = Some(rule.texts("values")).filter(|values| !values.is_empty()).unwrap_or(vec!["''"]);
    let each = |test: &dyn Fn(&str) -> String, between| {
        Vec::from_iter(values.iter().map(|value| test(value))).join(between)
    };
    match rule.text("condition") {
        "EXISTS" => format!("{length} > 0"),
        "NOT_EXIST" => format!("{length} == 0"),
        "CONTAINS" => each(&|value| format!("{field}.indexOf({value}) != -1"), " || "),
        "NOT_CONTAIN" => each(&|value| format!("{field}.indexOf({value}) == -1"), " && "),
        "EQUALS" => each(&|value| format!("{field} == {value}"), " || "),
        _ => each(&|value| format!("{field} != {value}"), " && "),
    }
}

fn validated(value: &str, step: &Element) -> String {
    let otherwise = Some(step.text("defaultValue").trim()).filter(|code| !code.is_empty());
    let pairs = step
        .items("replacements")
        .iter()
        .map(|pair| format!("[{}, {}]", pair.text("left"), pair.text("right")));
    match (otherwise, Vec::from_iter(pairs).join(", ")) {
        (None, pairs) if pairs.is_empty() => format!("validate({value})"),
        (Some(otherwise), pairs) if pairs.is_empty() => format!("validate({value}, {otherwise})"),
        (otherwise, pairs) => format!("validate({value}, {}, [{pairs}])", otherwise.unwrap_or("''")),
    }
}

/// Within an Iterator, a Message Builder first makes what its target needs.
fn parents(target: &str, indexes: &[&str]) -> String {
    let Some(first) = KEY.find(target).filter(|_| !indexes.is_empty()) else { return String::new() };
    let keys = Vec::from_iter(
        KEY.captures_iter(target)
            .map(|key| key.get(2).map_or_else(|| key[1].to_owned(), |name| quoted(name.as_str()))),
    );
    let places = indexes
        .iter()
        .filter_map(|index| keys.iter().position(|key| key == index))
        .map(|place| place.to_string());
    format!(
        "createParents({}, [{}], [{}]);\n",
        &target[..first.start()],
        keys.join(", "),
        Vec::from_iter(places).join(", ")
    )
}
