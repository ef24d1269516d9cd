//! Applies a source's `validate` and `refuse` to what has come, before it is accepted.

use std::rc::Rc;

use heptad_bus::Bus;
use heptad_config::Config;
use heptad_config::specs::OnError;
use heptad_hl7::Message;
use heptad_hl7::ack::Code;
use heptad_proto::time;
use heptad_proto::v1::{Component, Receipt};
use heptad_rules::{Body, Refusal, Run, World};
use heptad_runtime::Backoff;

use crate::script::Ledger;
use crate::source::Arrival;

/// How many findings an ACK or a warning names.
const NAMED_FINDINGS: usize = 5;

/// Waits for as long as a script's connection is down. A rule that fails refuses nothing, and leaves a warning.
pub async fn screen(bus: &Bus, arrivals: &mut [Arrival]) {
    let config = bus.process().config();
    for arrival in arrivals.iter_mut().filter(|arrival| arrival.receipt.rejection.is_none()) {
        validate(&config, arrival);
    }
    refuse(bus, arrivals).await;
}

fn validate(config: &Config, Arrival { receipt, refusal, .. }: &mut Arrival) {
    let Some(check) = config.sources.get(&receipt.source).and_then(|source| source.validate.as_ref()) else {
        return;
    };
    let spec = check.spec.as_ref().and_then(|name| config.specs.get(name)).map(|file| &*file.spec);
    let charset = Body::stored(&receipt.format, &receipt.body, &receipt.charset).charset;
    let text = charset.decode_lossy(&receipt.body);
    let Ok(message) = Message::parse_in(&text, charset) else { return };
    let mut findings = heptad_conformance::validate::findings(&message, spec);
    // Few feeds are free of the standard's warnings, while a spec's are the site's own.
    findings.retain(|finding| finding.is_error() || spec.is_some());
    let Some(first) = findings.first() else { return };

    let mut text = Vec::from_iter(findings.iter().take(NAMED_FINDINGS).map(ToString::to_string)).join("; ");
    if findings.len() > NAMED_FINDINGS {
        text += &format!("; and {} more", findings.len() - NAMED_FINDINGS);
    }
    if first.is_error() && check.on_error == OnError::Refuse {
        let verdict = refusal.insert(Refusal { code: Code::ApplicationError, text });
        receipt.rejection = Some(verdict.reason());
    } else {
        let against = check.spec.as_ref().map_or("the standard".to_owned(), |name| format!("spec `{name}`"));
        receipt.warnings.push(format!("it departs from {against}: {text}"));
    }
}

async fn refuse(bus: &Bus, arrivals: &mut [Arrival]) {
    let (mut backoff, mut trouble) = (Backoff::default(), None);
    for Arrival { receipt, refusal, .. } in
        arrivals.iter_mut().filter(|arrival| arrival.receipt.rejection.is_none())
    {
        let verdict = loop {
            let config = bus.process().config();
            if !config.rules.may_refuse(&receipt.source) {
                return;
            }
            let judge = |world| {
                let run = run_on(receipt, world);
                let verdict = config
                    .rules
                    .refusal(Body::stored(&receipt.format, &receipt.body, &receipt.charset), &run);
                run.finish().map(|_| verdict)
            };
            match Box::pin(Ledger::run_and_commit(&config, judge)).await {
                Ok(verdict) => break verdict,
                Err(outage) => trouble
                    .get_or_insert_with(|| bus.process().report().part(Component::Lane, &receipt.source))
                    .set_problem(format_args!("accepting nothing, since `refuse` must wait: {outage}")),
            }
            backoff.wait().await;
        };
        match verdict {
            Ok(verdict) => (receipt.rejection, *refusal) = (verdict.as_ref().map(|it| it.reason()), verdict),
            Err(failure) => receipt.warnings.push(format!("a rule under `refuse` failed: {failure}")),
        }
    }
}

/// For the rules that run before a receipt is stored.
pub(crate) fn run_on(receipt: &Receipt, world: Rc<dyn World>) -> Run {
    let arrival = heptad_rules::Arrival {
        source: receipt.source.clone(),
        origin: receipt.origin.clone(),
        accepted_at: time::timestamp(receipt.accepted_at).unwrap_or_default(),
        receipt: uuid::Uuid::from_slice(&receipt.id).unwrap_or_default(),
    };
    let run = Run::new(arrival, world);
    // Apart from the router's numbers, which start at 0, and from each copy's.
    run.skip_draws(1 << 31);
    run.start_with(receipt.context.as_ref().map_or("", |context| &context.variables));
    run
}
