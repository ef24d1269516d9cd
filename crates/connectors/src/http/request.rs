//! Makes a copy's request. Each value is encoded for its place, and none can change the host.

use bytes::Bytes;
use heptad_config::Secret;
use heptad_config::links::{BodyFormat, HttpLink};
use heptad_formats::Format;
use heptad_hl7::Message;
use heptad_proto::ReceiptId;
use heptad_proto::v1::Queued;
use heptad_runtime::Causes;
use heptad_telemetry::trace::Trace;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap};
use reqwest::{Client, RequestBuilder, Url};
use std::collections::BTreeMap;

use super::json;
use crate::link::{as_it_is, body_of, charset_of, fill};
use crate::reply::content_type;

const FHIR_JSON: &str = "application/fhir+json";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// An error says why the copy can never be sent, and is fit for logs.
pub fn build(
    client: &Client,
    link: &HttpLink,
    copy: &Queued,
    fhir: &heptad_fhir::Settings,
) -> Result<RequestBuilder, String> {
    let receipt = ReceiptId::try_from(&copy.receipt_id).map_err(|error| error.to_string())?;
    let mut request = client
        .request(link.method.into(), url(link, copy)?)
        .header("Idempotency-Key", format!("{receipt}-{}", copy.number));
    if let Some(trace) = Trace::current().header() {
        request = request.header(Trace::HEADER, trace);
    }
    if link.format == BodyFormat::Fhir {
        request = request.header(ACCEPT, FHIR_JSON);
    }
    if link.method.has_body() {
        let (own_type, body) = body(link, copy, fhir)?;
        request = request.header(CONTENT_TYPE, link.content_type.as_ref().unwrap_or(&own_type)).body(body);
    }
    Ok(request.headers(headers(link, copy)?))
}

fn url(link: &HttpLink, copy: &Queued) -> Result<Url, String> {
    let (template, mut url) = (link.url_template(), link.url());
    if template.contains('{') {
        let (path, query) = template.split_at(template.find('?').unwrap_or(template.len()));
        let in_path = |text: &str| match text.trim_matches('.') {
            "" => Err("a value for the URL's path is blank, or is only dots".to_owned()),
            _ => Ok(encode(text)),
        };
        let filled = (fill(path, copy, in_path)? + &fill(query, copy, |text| Ok(encode(text)))?).parse().ok();
        url = filled
            .filter(|filled: &Url| filled.origin() == url.origin())
            .ok_or("the URL cannot hold its values")?;
    }
    if !link.query.is_empty() {
        let own = url.query().filter(|own| !own.is_empty()).map(|own| format!("{own}&")).unwrap_or_default();
        url.set_query(Some(&(own + &pairs(&link.query, copy)?)));
    }
    Ok(url)
}

fn headers(link: &HttpLink, copy: &Queued) -> Result<HeaderMap, String> {
    let mut headers: HeaderMap = link.headers().collect();
    for value in headers.values_mut().filter(|value| value.as_bytes().contains(&b'{')) {
        let filled = fill(&String::from_utf8_lossy(value.as_bytes()), copy, |text| {
            Ok(text.replace(char::is_control, " "))
        })?;
        *value = filled.parse().map_err(|_| "a header cannot hold its value")?;
    }
    Ok(headers)
}

/// With its content type.
fn body(link: &HttpLink, copy: &Queued, fhir: &heptad_fhir::Settings) -> Result<(String, Bytes), String> {
    Ok(match (body_of(copy).format, link.format) {
        _ if !link.form.is_empty() => {
            ("application/x-www-form-urlencoded".to_owned(), pairs(&link.form, copy)?.into())
        }
        (Format::Hl7, BodyFormat::Json) => {
            let document = json::document(copy).map_err(|error| Causes(&error).to_string())?;
            ("application/json".to_owned(), document.into())
        }
        (Format::Hl7, BodyFormat::Fhir) => {
            let bundle = bundle(copy, fhir).map_err(|cause| format!("it gives no FHIR Bundle: {cause}"))?;
            (FHIR_JSON.to_owned(), bundle.into())
        }
        // A step or a script has made the Bundle.
        (Format::Json, BodyFormat::Fhir) => (FHIR_JSON.to_owned(), copy.body.clone()),
        (format, BodyFormat::Fhir) => return Err(format!("{} cannot be sent as FHIR", format.name())),
        (format, _) => (content_type(format, charset_of(copy)), copy.body.clone()),
    })
}

fn bundle(copy: &Queued, settings: &heptad_fhir::Settings) -> Result<String, Box<dyn std::error::Error>> {
    let charset = charset_of(copy);
    Ok(heptad_fhir::bundle(&Message::parse_in(&charset.decode(&copy.body)?, charset)?, settings)?)
}

fn pairs(templates: &BTreeMap<String, Secret>, copy: &Queued) -> Result<String, String> {
    let pair = |(name, template): (&String, &Secret)| {
        Ok(format!("{}={}", encode(name), encode(&fill(template.expose(), copy, as_it_is)?)))
    };
    Ok(templates.iter().map(pair).collect::<Result<Vec<_>, String>>()?.join("&"))
}

fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}
