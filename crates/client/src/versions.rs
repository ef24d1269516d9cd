//! The versions of the rules that have run, and saving a new one.

use std::time::Duration;

use heptad_config::Config;
use heptad_config::editing::{Revision, diff};
use heptad_proto::v1::{ClaimVersionRequest, GetVersionRequest, ListVersionsRequest, RuleVersion};
use tonic::{Code, Status};

use crate::services;

const TAKEN_UP_WITHIN: Duration = Duration::from_secs(15);
const LOOK_EVERY: Duration = Duration::from_millis(200);

/// Newest first.
pub async fn list(config: &Config) -> Result<Vec<RuleVersion>, Status> {
    Ok(services::rules(config).await?.list_versions(ListVersionsRequest {}).await?.into_inner().versions)
}

pub async fn get(config: &Config, version: &str) -> Result<RuleVersion, Status> {
    let request = GetVersionRequest { version: version.to_owned() };
    Ok(services::rules(config).await?.get_version(request).await?.into_inner())
}

/// From the version that ran before it.
pub async fn changes(config: &Config, version: &RuleVersion) -> Result<String, Status> {
    let before = if version.previous.is_empty() {
        RuleVersion::default()
    } else {
        get(config, &version.previous).await?
    };
    Ok(diff(&before.texts, &version.texts))
}

/// Saves the files, waits for the router, and names the caller as the author. Says whether the new rules run.
pub async fn apply(config: &Config, revision: &Revision) -> Result<bool, Status> {
    revision.save().map_err(|error| Status::failed_precondition(error.to_string()))?;
    let version = &revision.config.rules_version;
    let taken_up = async {
        while !list(config)
            .await
            .is_ok_and(|versions| versions.first().is_some_and(|newest| newest.version == *version))
        {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    };
    let runs = tokio::time::timeout(TAKEN_UP_WITHIN, taken_up).await.is_ok();
    if runs && *version != config.rules_version {
        let request = ClaimVersionRequest { version: version.clone() };
        match services::rules(config).await?.claim_version(request).await {
            // Whoever can write the files has changed the rules, as with any editor. The version has no author then.
            Err(status) if status.code() != Code::PermissionDenied => return Err(status),
            _ => {}
        }
    }
    Ok(runs)
}

pub fn summary(revision: &Revision, runs: bool) -> String {
    let version = &revision.config.rules_version;
    match runs {
        true => format!("Saved. The rules {version} run now."),
        false => format!(
            "Saved, but the router has not taken up the rules {version}. Check that it runs, and reads the same files."
        ),
    }
}
