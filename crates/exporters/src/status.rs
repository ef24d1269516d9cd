//! What `heptad status` shows of a process, as gauges.

use heptad_runtime::Process;
use heptad_telemetry::metrics::{Reading, observe, tally};

pub fn observe_report(process: &Process) {
    let gauge = |name, unit, about, read: fn(&Process) -> Vec<Reading>| {
        let process = process.clone();
        observe(name, unit, about, move || read(&process));
    };
    gauge("heptad.ready", "", "1 when the replica has the servers that it needs", |process| {
        let is_ready = process.report().is_ready();
        vec![Reading::new(is_ready.into(), &[("component", process.service().name())])]
    });
    gauge(
        "heptad.parts",
        "{part}",
        "Folders, listeners, lanes and links that the replica works on",
        |process| {
            let component = ("component", process.service().name());
            let kinds = tally(process.report().parts().into_iter().map(|part| part.kind));
            kinds
                .iter()
                .map(|(kind, count)| Reading::new(*count as f64, &[component, ("kind", kind)]))
                .collect()
        },
    );
    gauge("heptad.problems", "{part}", "Parts for which the status names a problem", |process| {
        let component = ("component", process.service().name());
        let parts = process.report().parts();
        let problems =
            |kind: &str| parts.iter().filter(|part| part.kind == kind && part.problem.is_some()).count();
        let kinds = tally(parts.iter().map(|part| part.kind.as_str()));
        kinds.keys().map(|kind| Reading::new(problems(kind) as f64, &[component, ("kind", kind)])).collect()
    });
}
