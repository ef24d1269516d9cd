//! A script's calls to a web service. They go only to what is under its URL: through no proxy, and after no redirect.

use std::collections::BTreeMap;

use heptad_config::scripts::HttpConnection;
use heptad_rules::Unanswered;
use heptad_runtime::Causes;
use heptad_web::Credentials;
use reqwest::header::HeaderMap;
use reqwest::{Client, Method, Url};

use crate::link::MAX_ANSWER_BYTES;
use crate::reply::parse_content_type;

pub(super) struct Web {
    client: Client,
    base: Url,
    headers: HeaderMap,
    credentials: Credentials,
}

impl Web {
    pub fn new(settings: &HttpConnection) -> Result<Self, String> {
        let builder = heptad_web::client(&settings.tls).map_err(|error| Causes(&error).to_string())?;
        let client = builder.timeout(settings.timeout.0).build();
        let base = settings.url.expose().parse().map_err(|_| "its URL cannot be used")?;
        Ok(Self {
            client: client.map_err(|error| error.to_string())?,
            base,
            headers: settings.headers().collect(),
            credentials: Credentials::new(settings.auth.as_ref()),
        })
    }

    pub async fn call(
        &self,
        method: &str,
        path: &str,
        headers: &BTreeMap<String, String>,
        body: Option<&str>,
    ) -> Result<String, Unanswered> {
        let refused = |reason: &str| Unanswered::Refused(reason.to_owned());
        let url = under(&self.base, path)
            .ok_or_else(|| refused("the path leads away from the connection's URL"))?;
        let method = Method::from_bytes(method.to_ascii_uppercase().as_bytes())
            .map_err(|_| refused("that is no method of HTTP"))?;
        let own = HeaderMap::try_from(&std::collections::HashMap::<_, _>::from_iter(headers.clone())).ok();
        let is_ours = |own: &HeaderMap| {
            ["host", "content-length", "transfer-encoding"].iter().any(|name| own.contains_key(*name))
        };
        let own = own
            .filter(|own| !is_ours(own))
            .ok_or_else(|| refused("a header's name is one word, other than Host, and its value one line"))?;
        let request = self
            .client
            .request(method, url)
            .headers(own)
            .headers(self.headers.clone())
            .body(body.unwrap_or_default().to_owned());

        let down = |error: reqwest::Error| Unanswered::Down(Causes(&error.without_url()).to_string());
        let sent =
            self.credentials.send(request).await.map_err(|error| Unanswered::Down(error.to_string()))?;
        let mut response = sent.map_err(down)?;
        let status = response.status();
        // These are about the service, and would park every message alike.
        if matches!(status.as_u16(), 401 | 407 | 408 | 429 | 502..=504) {
            return Err(Unanswered::Down(format!("it answered {status}")));
        }
        let bytes = heptad_web::read_body(&mut response, MAX_ANSWER_BYTES).await.map_err(down)?;
        if bytes.len() > MAX_ANSWER_BYTES {
            return Err(Unanswered::Refused(format!(
                "the answer is more than {} MiB",
                MAX_ANSWER_BYTES >> 20
            )));
        }
        let headers = BTreeMap::from_iter(
            response.headers().iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?))),
        );
        let charset = headers.get("content-type").and_then(|kind| parse_content_type(kind).1);
        let (text, _) = heptad_formats::text::decode(&bytes, charset.unwrap_or_default())
            .map_err(|_| refused("the answer is not text in its character set"))?;
        Ok(serde_json::json!({ "status": status.as_u16(), "headers": headers, "text": text }).to_string())
    }
}

fn under(base: &Url, path_and_query: &str) -> Option<Url> {
    let (path, query) = path_and_query.split_once('?').unwrap_or((path_and_query, ""));
    let (mut url, folder) = (base.clone(), format!("{}/", base.path().trim_end_matches('/')));
    if !path.is_empty() {
        url.set_path(&format!("{folder}{}", path.trim_start_matches('/')));
    }
    let query =
        Vec::from_iter(base.query().into_iter().chain([query]).filter(|query| !query.is_empty())).join("&");
    url.set_query(Some(&*query).filter(|query| !query.is_empty()));
    (path.is_empty() || url.path().starts_with(&folder) && !path.contains("://")).then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_under_the_url() {
        let under = |path| under(&"https://mpi.example/r4?key=k".parse().unwrap(), path).map(String::from);
        assert_eq!(under("/Patient/7?a=b").unwrap(), "https://mpi.example/r4/Patient/7?key=k&a=b");
        assert_eq!(under("//other.example").unwrap(), "https://mpi.example/r4/other.example?key=k");
        assert!(
            ["../admin", "a/%2e%2e/%2E%2E/x", r"..\x", "http://other.example/"]
                .into_iter()
                .all(|path| under(path).is_none())
        );
    }
}
