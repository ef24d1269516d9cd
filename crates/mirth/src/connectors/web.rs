//! HTTP Listener, HTTP Sender, Web Service Sender and SMTP Sender.

use std::sync::LazyLock;

use regex::Regex;

use super::tcp::LISTENER;
use super::templates::{self, UNKNOWN_HOST, for_link};
use super::{claim, refuse, timeout};
use crate::channel::{Draft, Step};
use crate::element::Element;
use crate::yaml::{Map, Yaml};

static ORIGIN: LazyLock<Regex> =
    LazyLock::new(|| crate::pattern(r"(?i)^https?://([^/@]+@)?[\w.-]+(:\d+)?([/?]|$)"));
static SECRET: LazyLock<Regex> =
    LazyLock::new(|| crate::pattern(r"(?i)auth|key|token|secret|pass|cookie|signature|://[^/]*@"));

/// `label` is what tells whether the text may be a password.
fn guarded(label: &str, text: String) -> Yaml {
    if SECRET.is_match(label) { Yaml::Secret(text) } else { Yaml::Text(text) }
}

fn basic(user: &str, password: &str) -> Map {
    Map::of("basic", Map::of("user", user).with("password", Yaml::Secret(password.to_owned())))
}

pub(super) fn source(draft: &mut Draft, properties: &Element, is_hl7: bool, step: &mut Step) -> Map {
    let mut keys = Map::default();
    let address = templates::address(draft, properties, LISTENER, &mut keys);
    if keys.is_empty() {
        keys = claim(draft, format!("port {}", address.rsplit(':').next().unwrap_or_default()), "port");
    }
    let path = templates::fixed(draft, properties.text("contextPath"));
    let mut http = Map::of("listen", address)
        .with(
            "path",
            Some(path.trim_matches('/')).filter(|path| !path.is_empty()).map(|path| format!("/{path}")),
        )
        .with("methods", (!is_hl7).then(|| vec!["GET", "POST", "PUT", "PATCH", "DELETE"]))
        .with("read_timeout", timeout(properties, "timeout"));
    for plugin in properties
        .items("pluginProperties")
        .iter()
        .filter(|plugin| !matches!(plugin.text("authType"), "" | "NONE"))
    {
        plugin.value();
        match (plugin.text("authType"), &plugin.pairs("credentials")[..]) {
            ("BASIC", [(user, password)]) if templates::is_fixed(password) => {
                http.set("auth", basic(user, password))
            }
            (kind, _) => {
                draft.attend(format!("Heptad lacks this {kind} authentication. Give the source an `auth` with one user or token, and take out `enabled: false`"));
                keys.set("enabled", false);
            }
        }
    }
    if properties.is("xmlBody") {
        let parts = if properties.is("includeMetadata") { "metadata" } else { "content" };
        step.keys.set("http_request", parts);
        keys.set("format", "text");
        draft.attend("<HttpRequest> has the body as text here, never in parts or in Base64. Its headers are spelt as Content-Type is, and lack credentials. Check what reads them");
    }
    // `response` looks at these.
    properties.pass_over(&["responseContentType", "responseStatusCode", "responseHeaders"]);
    Map::of("http", http).and(keys)
}

/// A script that gives a reply its status and headers. `ending` is the script that makes the reply, and can fill them in.
pub(crate) fn response(
    draft: &mut Draft,
    source: &Element,
    has_reply: bool,
    mut ending: Option<&mut Step>,
) -> Option<String> {
    let properties = source.find("properties").filter(|_| source.text("transportName") == "HTTP Listener")?;
    let (status, headers) =
        (properties.text("responseStatusCode").trim(), properties.pairs("responseHeaders"));
    let mut is_lost = !has_reply && (!headers.is_empty() || !matches!(status, "" | "200"));
    let mut expression = |text: &str| match &mut ending {
        _ if templates::is_fixed(text) => serde_json::Value::from(text).to_string(),
        Some(step) => format!("vars.{}", step.value(draft, text)),
        None => {
            is_lost = true;
            "undefined".to_owned()
        }
    };
    let (status, kind) = (expression(status), expression(properties.text("responseContentType")));
    let headers = Vec::from_iter(
        headers
            .into_iter()
            .map(|(name, value)| format!("{}: {}", serde_json::Value::from(name), expression(value))),
    );
    if is_lost {
        draft.attend("The response's status, type or headers are not carried over. Set `vars.response` in a script under `reply`");
    }
    has_reply.then(|| {
        format!(
            "vars.response = {{ status: Number({status}) || 200, content_type: {kind}, headers: {{ {} }} }}",
            headers.join(", ")
        )
    })
}

fn is_form(properties: &Element) -> bool {
    properties.text("contentType").contains("form-urlencoded")
}

fn sends_body(properties: &Element) -> bool {
    matches!(&*properties.text("method").to_lowercase(), "post" | "put" | "patch")
}

pub(crate) fn has_body(properties: &Element) -> bool {
    sends_body(properties) && !is_form(properties)
}

fn each_filled(draft: &mut Draft, properties: &Element, key: &str, step: &mut Step) -> Map {
    let mut filled = Map::default();
    for (name, value) in properties.pairs(key).into_iter().filter(|(name, _)| !name.trim().is_empty()) {
        if filled.get(name).is_some() || !templates::is_fixed(name) {
            draft.attend(format!(
                "`{name}` of the {key} is given twice, or has a variable in its name. Check what is sent"
            ));
        }
        filled.set(name.trim(), guarded(name, for_link(draft, value, step)));
    }
    filled
}

/// The keys that every request has. `keys` are those beside `http`.
fn request(draft: &mut Draft, properties: &Element, url: &str, step: &mut Step, keys: &mut Map) -> Map {
    let mut url = templates::fixed(draft, url);
    if !ORIGIN.is_match(&url) {
        templates::switch_off(draft, "URL's host", keys);
        url = format!("https://{UNKNOWN_HOST}/");
    } else if !templates::is_fixed(&url) {
        draft.attend("Each value in the URL is escaped here, so it cannot bring a / or ? of its own. Check that none does");
    }
    let [user, password, kind] = ["username", "password", "authenticationType"]
        .map(|key| templates::fixed(draft, properties.text(key)));
    let signs_in = properties.is("useAuthentication");
    if signs_in && !(templates::is_fixed(&user) && templates::is_fixed(&password)) {
        templates::switch_off(draft, "user or password", keys);
    }
    if signs_in && kind == "Digest" {
        refuse(draft, "digest authentication");
    }
    Map::of("url", guarded(&url, for_link(draft, &url, step)))
        .with("auth", signs_in.then(|| basic(&user, &password)))
        .with("timeout", timeout(properties, "socketTimeout"))
}

pub(super) fn link(draft: &mut Draft, properties: &Element, step: &mut Step) -> Map {
    let mut keys = Map::default();
    let mut http = request(draft, properties, properties.text("host"), step, &mut keys);
    if properties.is("multipart") {
        refuse(draft, "multipart requests");
    }
    http.set("method", Some(properties.text("method").to_uppercase()).filter(|method| method != "POST"));
    let mut headers = each_filled(draft, properties, "headers", step);
    let has_type = headers.0.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type"));
    match properties.text("contentType").trim() {
        kind if has_type || !has_body(properties) || kind.is_empty() => {}
        kind if templates::is_fixed(kind) => http.set("content_type", kind),
        kind => headers.set("Content-Type", for_link(draft, kind, step)),
    }
    let parameters = each_filled(draft, properties, "parameters", step);
    http.set(
        if is_form(properties) && sends_body(properties) { "form" } else { "query" },
        parameters.nonempty(),
    );
    Map::of("http", http.with("headers", headers.nonempty())).and(keys)
}

pub(super) fn soap_link(draft: &mut Draft, properties: &Element, step: &mut Step) -> Map {
    let mut keys = Map::default();
    let url =
        [properties.text("locationURI"), properties.text("wsdlUrl").split('?').next().unwrap_or_default()]
            .into_iter()
            .find(|url| !url.is_empty());
    let http = request(draft, properties, url.unwrap_or_default(), step, &mut keys);
    draft.attend("Heptad has no SOAP connector. This link posts the envelope as SOAP 1.1 and reads no WSDL. Check its URL, and try it on a test service");
    let headers = each_filled(draft, properties, "headers", step)
        .with("SOAPAction", format!("\"{}\"", properties.text("soapAction")));
    Map::of("http", http.with("content_type", "text/xml; charset=utf-8").with("headers", headers)).and(keys)
}

pub(super) fn email_link(draft: &mut Draft, properties: &Element, step: &mut Step) -> Map {
    let mut keys = Map::default();
    let server = templates::address(draft, properties, ["smtpHost", "smtpPort"], &mut keys);
    let security = match &*properties.text("encryption").to_uppercase() {
        "TLS" => None,
        "SSL" => Some("tls"),
        _ => Some("plain"),
    };
    let from = templates::required(draft, properties.text("from"), "sender", &mut keys)
        .unwrap_or(format!("someone@{UNKNOWN_HOST}"));
    let mut each = |key| {
        Vec::from_iter(
            properties.text(key).split(',').map(|to| for_link(draft, to, step)).filter(|to| !to.is_empty()),
        )
    };
    let (to, cc) = (each("to"), each("cc"));
    let [user, password] = ["username", "password"].map(|key| templates::fixed(draft, properties.text(key)));
    let mut signs_in = properties.is("authentication");
    if signs_in
        && security == Some("plain")
        && !server.starts_with("localhost:")
        && !server.starts_with("127.")
    {
        draft.attend("Mirth sent the password in clear, which Heptad does not do. Set `security`, `user` and `password`, and take out `enabled: false`");
        keys.set("enabled", false);
        signs_in = false;
    }
    if signs_in && !(templates::is_fixed(&user) && templates::is_fixed(&password)) {
        templates::switch_off(draft, "user or password", &mut keys);
    }
    let email = Map::of("server", server)
        .with("security", security)
        .with("user", signs_in.then_some(user))
        .with("password", signs_in.then_some(Yaml::Secret(password)))
        .with("timeout", timeout(properties, "timeout"))
        .with("from", from)
        .with("to", to)
        .with("cc", cc)
        .with("subject", for_link(draft, properties.text("subject"), step));
    Map::of("email", email.with("body", "{message}").with("attach", false)).and(keys)
}
