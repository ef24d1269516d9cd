//! `heptad validate`

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use heptad_conformance::spec::Spec;
use heptad_conformance::validate::{self, Example, Group, Kind, Report, Summary};
use heptad_rules::unknown_name;

use super::input::Selection;
use super::{messages, shown};
use crate::invocation::Invocation;
use crate::output::safe;

#[derive(clap::Args)]
pub struct Arguments {
    /// Check against a spec, and not the standard: its name under `specs`, or its file
    #[arg(long, value_name = "NAME")]
    spec: Option<String>,
    #[command(flatten)]
    selection: Selection,
}

pub async fn run(arguments: Arguments, invocation: &Invocation) -> Result<()> {
    let input = arguments.selection.into_input()?;
    let spec = arguments.spec.map(|name| find_spec(&name, invocation)).transpose()?;
    let mut summary = Summary::default();
    let visited = input.each_message(invocation, |label, message| {
        match message {
            Ok(message) => summary.add(label, message, validate::findings(message, spec.as_deref())),
            Err(reason) => summary.add_unreadable(label, reason),
        }
        Ok(())
    });
    visited.await?;
    let report = summary.report();
    invocation.answer(&report, describe)?;
    ensure!(report.with_errors == 0, "found errors in {}", messages(report.with_errors));
    Ok(())
}

fn find_spec(name: &str, invocation: &Invocation) -> Result<Arc<Spec>> {
    let file = Path::new(name);
    if file.extension().is_some_and(|ending| ["yaml", "yml"].iter().any(|it| ending.eq_ignore_ascii_case(it)))
    {
        return Ok(Arc::new(heptad_config::specs::read(file)?));
    }
    let specs = invocation.config()?.specs;
    let names = Vec::from_iter(specs.keys().map(String::as_str));
    Ok(specs.get(name).with_context(|| unknown_name("spec", name, &names))?.spec.clone())
}

fn describe(report: &Report) -> String {
    let mut text = String::new();
    for groups in report.findings.chunk_by(|a, b| a.kind == b.kind) {
        text += &format!(
            "{}\n{}\n",
            groups[0].kind.title(),
            String::from_iter(groups.iter().map(describe_group))
        );
    }
    if report.unlisted > 0 {
        text += &format!("There are too many different findings; {} are not listed.\n", report.unlisted);
    }
    let checked = messages(report.messages);
    match (report.with_errors, report.with_warnings) {
        (0, 0) => format!("Checked {checked}, and found nothing."),
        (errors, warnings) => {
            format!("{text}Checked {checked}: {errors} with errors, {warnings} with only warnings.")
        }
    }
}

fn describe_group(group: &Group) -> String {
    let Group { severity, path, title, problem, .. } = group;
    let title = if title.is_empty() { String::new() } else { format!(" ({title})") };
    let example = |Example { message, path, value }: &Example| {
        let detail = match group.kind {
            Kind::Unreadable => format!(": {value}"),
            _ if !value.is_empty() => format!(": {path} is {}", shown(value)),
            _ if *path != group.path => format!(": {path}"),
            _ => String::new(),
        };
        format!("      {}\n", safe(&format!("{message}{detail}")))
    };
    let examples = String::from_iter(group.examples.iter().map(example));
    format!("  {severity}: {path}{title} {problem} ({})\n{examples}", messages(group.messages))
}
