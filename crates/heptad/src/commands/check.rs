//! `heptad check`

use anyhow::Result;
use heptad_config::{ConfigError, Problem};
use serde_json::{Value, json};

use crate::invocation::Invocation;
use crate::output::{self, counted};

pub fn run(invocation: &Invocation) -> Result<()> {
    let loaded = invocation.config();
    if invocation.json {
        let (faults, warnings) = match loaded.as_ref().map_err(|error| (error, error.downcast_ref())) {
            Ok(config) => (Vec::new(), config.warnings.iter().map(describe).collect()),
            Err((_, Some(ConfigError::Faults(faults)))) => {
                (faults.iter().map(describe).collect(), Vec::new())
            }
            Err((error, _)) => (vec![json!({ "cause": format!("{error:#}") })], Vec::new()),
        };
        let file = invocation.config_path.to_string_lossy();
        let valid = loaded.is_ok();
        output::print_json(&json!({ "file": file, "valid": valid, "faults": faults, "warnings": warnings }))?;
        return loaded.map(drop);
    }

    let config = loaded?;
    config.warnings.iter().for_each(|warning| output::note(warning.report()));
    output::print(format_args!(
        "{} is valid: {}, {}, {}",
        invocation.config_path.display(),
        counted(config.sources.len(), "source"),
        counted(config.links.len(), "link"),
        counted(config.warnings.len(), "warning"),
    ))
}

fn describe(problem: &Problem) -> Value {
    json!({ "file": problem.file(), "line": problem.line, "cause": problem.cause })
}
