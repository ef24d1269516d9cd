//! The console over plain HTTP, as a script or a browser without scripts would use it.

use heptad_config::Tls;
use heptad_runtime::Service;
use reqwest::header::{COOKIE, HeaderMap, SET_COOKIE};
use reqwest::{Client, Method, RequestBuilder};

use crate::Site;

#[derive(Clone)]
pub struct Web {
    pub url: String,
    pub client: Client,
    pub cookie: String,
    pub csrf: String,
}

#[derive(Debug)]
pub struct Page {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

pub fn http_client(trust: &Tls) -> Client {
    let builder = Client::builder().tls_backend_preconfigured(heptad_tls::client(trust).unwrap());
    builder.no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap()
}

impl Site {
    /// The generated secret, once a service has started.
    pub fn secret(&self) -> String {
        std::fs::read_to_string(self.path("data/secret")).unwrap().trim().to_owned()
    }

    /// Makes a token that is named after its role.
    pub async fn token(&self, role: &str) -> String {
        self.run(&["tokens", "create", role, "--role", role]).await.trim().to_owned()
    }

    /// Waits for a running console. Nobody is signed in.
    pub async fn web(&self) -> Web {
        let parts = self.status(Service::Console).await.parts;
        let url = parts.into_iter().find(|part| part.kind == "console").unwrap().name;
        let ca = Some(self.path("tls/ca.pem")).filter(|path| path.exists()).map(Into::into);
        Web {
            url,
            client: http_client(&Tls { ca, ..Tls::default() }),
            cookie: String::new(),
            csrf: String::new(),
        }
    }
}

impl Web {
    pub async fn signed_in(&self, credential: &str) -> Self {
        let answer = self.post("/sign-in", &[("credential", credential)]).await;
        assert_eq!(answer.status, 303, "{}", answer.text);
        let cookie = answer.headers[SET_COOKIE].to_str().unwrap().split(';').next().unwrap().to_owned();
        let web = Self { cookie, ..self.clone() };
        Self { csrf: web.get("/").await.field("csrf"), ..web }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url)).header(COOKIE, &self.cookie)
    }

    pub async fn get(&self, path: &str) -> Page {
        Page::of(self.request(Method::GET, path)).await
    }

    pub fn form(&self, path: &str, fields: &[(&str, &str)]) -> RequestBuilder {
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        let body = form.append_pair("csrf", &self.csrf).extend_pairs(fields).finish();
        self.request(Method::POST, path)
            .header("content-type", "application/x-www-form-urlencoded")
            .body(body)
    }

    pub async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Page {
        Page::of(self.form(path, fields)).await
    }
}

impl Page {
    pub async fn of(request: RequestBuilder) -> Self {
        let response = crate::wait::in_time("the console", request.send()).await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Self { status, headers, text: response.text().await.unwrap() }
    }

    /// The value of the first form field with this name.
    pub fn field(&self, name: &str) -> String {
        let (_, rest) =
            self.text.split_once(&format!("name=\"{name}\" value=\"")).unwrap_or_else(|| panic!("{self:?}"));
        rest.split('"').next().unwrap().to_owned()
    }

    pub fn location(&self) -> &str {
        self.headers.get("location").unwrap_or_else(|| panic!("{self:?}")).to_str().unwrap()
    }

    #[track_caller]
    pub fn shows(&self, texts: &[&str]) -> &Self {
        for text in texts {
            assert!(self.text.contains(text), "no {text:?} in {} {:.20000}", self.status, self.text);
        }
        self
    }
}
