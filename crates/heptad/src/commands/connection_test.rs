//! `heptad links test` and `heptad sources test`

use anyhow::{Result, anyhow, bail};
use heptad_client::{services, words};
use heptad_connectors::connection_test::{Place, of_link, of_source};
use heptad_proto::v1::{ConnectionTest, TestLinkRequest, TestSourceRequest};
use tonic::{Code, Status};

use crate::invocation::Invocation;
use crate::output::{self, safe};

pub async fn link(link: String, invocation: &Invocation) -> Result<()> {
    let config = invocation.config()?;
    let ask = async {
        let answer =
            services::scheduler(&config).await?.test_link(TestLinkRequest { link: link.clone() }).await?;
        Ok(answer.into_inner().test)
    };
    show(ask.await, of_link(&config, &link, Place::Outside), invocation).await
}

pub async fn source(source: String, invocation: &Invocation) -> Result<()> {
    let config = invocation.config()?;
    let ask = async {
        let answer = services::ingest(&config)
            .await?
            .test_source(TestSourceRequest { source: source.clone() })
            .await?;
        Ok(answer.into_inner().test)
    };
    show(ask.await, of_source(&config, &source, Place::Outside), invocation).await
}

/// The service tests from its own machine, with its own rights. If it is not running, this process does.
async fn show(
    asked: Result<Option<ConnectionTest>, Status>,
    here: impl Future<Output = Result<ConnectionTest, String>>,
    invocation: &Invocation,
) -> Result<()> {
    let test = match asked {
        Ok(test) => test.unwrap_or_default(),
        Err(status) if status.code() == Code::Unavailable => {
            output::note("The engine is not running, so this tests from here.");
            Box::pin(here).await.map_err(|unknown| anyhow!(unknown))?
        }
        Err(status) => return Err(super::refusal(status)),
    };
    invocation.answer(&test, |test| {
        let passed = test
            .steps
            .iter()
            .filter(|step| step.passed)
            .map(|step| format!("ok      {}", words::step(step.step())));
        let failed = test
            .failure()
            .map(|step| format!("FAILED  {}: {}", words::step(step.step()), safe(&step.detail)));
        let ending = test.steps.is_empty().then(|| "It connects to nothing.".to_owned());
        let address = Some(safe(&test.address)).filter(|address| !address.is_empty());
        Vec::from_iter(address.into_iter().chain(passed).chain(failed).chain(ending)).join("\n")
    })?;
    match test.failure() {
        Some(failed) => bail!("the step that fails is: {}", words::step(failed.step())),
        None => Ok(()),
    }
}
