//! Which signals go where. The exporters read their other variables themselves.

use heptad_runtime::Service;

/// A service's metrics port is this much above its gRPC port, so that all five fit on one host.
const METRICS_PORT_OFFSET: u16 = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Grpc,
    Http,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub traces: Option<Protocol>,
    pub metrics: Option<Protocol>,
    pub logs: Option<Protocol>,
    pub prometheus: Option<(String, u16)>,
    /// The metrics port, if `HEPTAD_PROBES` asks for its probes whatever is exported.
    pub serves_probes: Option<(String, u16)>,
    /// What was passed over. A cluster may set these variables for other programs.
    pub warnings: Vec<String>,
}

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Settings {
    pub fn read(variable: impl Fn(&str) -> Option<String>, service: Service) -> Self {
        let mut settings = Self::default();
        if variable("HEPTAD_PROBES").is_some() {
            settings.serves_probes = Some(address(&variable, service, &mut settings.warnings));
        }
        if variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return settings;
        }
        let signals = [
            ("TRACES", &mut settings.traces),
            ("METRICS", &mut settings.metrics),
            ("LOGS", &mut settings.logs),
        ];
        for (signal, by_otlp) in signals {
            let otlp_setting = |what: &str| {
                [format!("OTEL_EXPORTER_OTLP_{signal}_{what}"), format!("OTEL_EXPORTER_OTLP_{what}")]
                    .into_iter()
                    .find_map(|name| variable(&name).map(|value| (name, value)))
            };
            // The standard's default is OTLP to localhost. We send nothing unless asked to.
            let default = if otlp_setting("ENDPOINT").is_some() { "otlp" } else { "none" };
            let name = format!("OTEL_{signal}_EXPORTER");
            let value = variable(&name).unwrap_or_else(|| default.to_owned());
            for exporter in value.to_ascii_lowercase().split(',').map(str::trim) {
                match (exporter, signal) {
                    ("none", _) => {}
                    ("otlp", _) => {
                        *by_otlp = Some(protocol(otlp_setting("PROTOCOL"), &mut settings.warnings))
                    }
                    ("prometheus", "METRICS") => {
                        settings.prometheus = Some(address(&variable, service, &mut settings.warnings));
                    }
                    _ => settings.warnings.push(ignored(
                        &name,
                        exporter,
                        "otlp or none, or for metrics prometheus",
                    )),
                }
            }
        }
        settings.warnings.dedup();
        settings
    }
}

fn ignored(name: &str, value: &str, expected: &str) -> String {
    format!("{name} has `{value}`, which is ignored; Heptad knows {expected}")
}

fn protocol(setting: Option<(String, String)>, warnings: &mut Vec<String>) -> Protocol {
    let Some((name, value)) = setting else { return Protocol::Http };
    match value.to_ascii_lowercase().as_str() {
        "grpc" => return Protocol::Grpc,
        "http/protobuf" => {}
        _ => warnings.push(ignored(&name, &value, "http/protobuf and grpc")),
    }
    Protocol::Http
}

fn address(
    variable: &impl Fn(&str) -> Option<String>,
    service: Service,
    warnings: &mut Vec<String>,
) -> (String, u16) {
    let host = variable("OTEL_EXPORTER_PROMETHEUS_HOST").unwrap_or_else(|| "127.0.0.1".to_owned());
    let name = "OTEL_EXPORTER_PROMETHEUS_PORT";
    let parse = |value: String| {
        value.parse().inspect_err(|_| warnings.push(ignored(name, &value, "port numbers"))).ok()
    };
    (host, variable(name).and_then(parse).unwrap_or(service.default_port() + METRICS_PORT_OFFSET))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> Settings {
        let find =
            |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
        Settings::read(find, Service::Store)
    }

    #[test]
    fn nothing_is_exported_unless_asked_for() {
        assert_eq!(read(&[]), Settings::default());
        let disabled = [("OTEL_SDK_DISABLED", "TRUE"), ("OTEL_TRACES_EXPORTER", "otlp")];
        assert_eq!(read(&disabled), Settings::default());
    }

    #[test]
    fn a_signals_own_variable_goes_before_the_general_one() {
        let settings = read(&[
            ("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:4318"),
            ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "gRPC"),
            ("OTEL_METRICS_EXPORTER", "otlp, Prometheus"),
            ("OTEL_LOGS_EXPORTER", "none"),
        ]);
        let expected = Settings {
            traces: Some(Protocol::Grpc),
            metrics: Some(Protocol::Http),
            logs: None,
            prometheus: Some(("127.0.0.1".to_owned(), 9472)),
            ..Settings::default()
        };
        assert_eq!(settings, expected);
    }

    #[test]
    fn an_exporter_that_we_lack_is_warned_of_by_name() {
        let settings = read(&[("OTEL_TRACES_EXPORTER", "zipkin,otlp")]);
        assert!(settings.warnings[0].starts_with("OTEL_TRACES_EXPORTER has `zipkin`"), "{settings:?}");
        assert_eq!(settings.traces, Some(Protocol::Http));
    }
}
