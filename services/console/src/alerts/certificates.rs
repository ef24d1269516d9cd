//! The ends of the certificates that the configuration names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use heptad_client::words::local;
use heptad_config::Config;
use heptad_config::agents::Origin;
use heptad_config::alerts::AlertKind;
use x509_cert::Certificate;
use x509_cert::der::Decode;

use super::conditions::Findings;

pub fn judge(config: &Config, now: i64, findings: &mut Findings) {
    let within = i64::try_from(config.alerts.certificate_within.0.as_micros()).unwrap_or(i64::MAX);
    for (path, is_bundle) in files(config) {
        // A chain ends with its first certificate to expire. A bundle of authorities may hold retired ones.
        let end = if is_bundle { ends(&path).max() } else { ends(&path).min() };
        if let Some(end) = end.filter(|end| end - now < within) {
            let verb = if end < now { "expired" } else { "expires" };
            let summary = format!("The certificate in {} {verb} on {}", path.display(), local(end, "%F"));
            findings.add(AlertKind::CertificateExpiring, path.display(), summary);
        }
    }
}

fn files(config: &Config) -> BTreeSet<(PathBuf, bool)> {
    let sources = config.sources.values().filter_map(|source| source.kind()?.tls());
    let links = config.links.values().filter_map(|link| link.kind().tls());
    let own = [&config.console.tls, &config.services.tls, &config.broker.tls].into_iter().flatten();
    let webhook = config.alerts.webhook.iter().map(|webhook| &webhook.tls);
    let handlers = config.agents.values().flat_map(|agent| &agent.handlers);
    let agents = handlers.filter_map(|handler| match handler.source().origin() {
        Origin::Fhir(web) | Origin::Json(web) => Some(&web.tls),
        Origin::Schema(_) | Origin::Postgres(_) | Origin::Ccr(_) => None,
    });
    let accounts = config.links.values().filter_map(|link| link.email.as_ref()?.account.as_ref());
    let email = accounts.chain(&config.alerts.email).map(|email| (&email.ca, true));
    let connections =
        config.connections.values().filter_map(|connection| Some(&connection.http.as_ref()?.tls));
    let named = sources
        .chain(agents)
        .chain(links)
        .chain(own)
        .chain(webhook)
        .chain(connections)
        .flat_map(|tls| [(&tls.certificate, false), (&tls.ca, true)]);
    let named =
        named.chain(email).filter_map(|(path, is_bundle)| Some((path.as_deref()?.to_owned(), is_bundle)));
    let databases = (config.sources.values().filter_map(|source| Some(&source.database.as_ref()?.url)))
        .chain(config.links.values().filter_map(|link| Some(&link.database.as_ref()?.url)))
        .chain(config.connections.values().filter_map(|connection| Some(&connection.database.as_ref()?.url)));
    let in_urls =
        databases.flat_map(|url| url.expose().query_pairs()).filter_map(|(key, path)| match &*key {
            "sslrootcert" | "ssl-ca" | "ca" => Some((PathBuf::from(&*path), true)),
            "sslcert" | "ssl-cert" => Some((PathBuf::from(&*path), false)),
            _ => None,
        });
    named.chain(in_urls).collect()
}

/// A file that cannot be read is reported by the service that uses it, which may be on another host.
fn ends(path: &Path) -> impl Iterator<Item = i64> {
    heptad_tls::certificates(path).into_iter().flatten().filter_map(|der| {
        let end = Certificate::from_der(&der).ok()?.tbs_certificate().validity().not_after;
        end.to_unix_duration().as_micros().try_into().ok()
    })
}
