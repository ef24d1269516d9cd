//! The `access` section.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use heptad_rules::unknown_name;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::values::{is_web_url, present};
use crate::{Config, Findings, Secret, Tls};

const ROLES: [&str; 6] = ["submit", "viewer", "reader", "analyst", "operator", "admin"];

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Access {
    /// What services on several hosts share. Default: `HEPTAD_SECRET`, or else a generated one in `data_dir`.
    pub secret: Option<Secret>,
    /// Single sign-on to the console.
    #[serde(deserialize_with = "present")]
    pub oidc: Option<Oidc>,
}

/// An OpenID Connect provider.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Oidc {
    /// Exactly as the provider gives it.
    pub issuer: String,
    /// The console's id at the provider.
    pub client_id: String,
    /// Leave it out for a public client.
    pub client_secret: Option<Secret>,
    /// By the provider's group: a role, or `role` with `feeds` or `edit_rules`.
    pub roles: BTreeMap<String, Grant>,
    /// The claim that lists a person's groups. Default: groups.
    pub groups_claim: Option<String>,
    /// What to ask for beside `openid`. Default: profile and email.
    pub scopes: Option<Vec<String>>,
    /// For a provider whose certificate the system does not trust.
    #[serde(default)]
    pub tls: Tls,
}

/// [`Rights`], for which a role's name alone may stand.
#[derive(Debug, Clone, PartialEq)]
pub struct Grant(pub Rights);

impl<'de> Deserialize<'de> for Grant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Rights;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a role, or `role` with `feeds` or `edit_rules`")
            }

            fn visit_str<E>(self, role: &str) -> Result<Rights, E> {
                Ok(Rights { role: role.to_owned(), feeds: Vec::new(), edit_rules: false })
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Rights, A::Error> {
                Rights::deserialize(MapAccessDeserializer::new(map))
            }
        }

        let rights = deserializer.deserialize_any(Either)?;
        Ok(Self(Rights { role: rights.role.to_lowercase(), ..rights }))
    }
}

impl JsonSchema for Grant {
    fn schema_name() -> Cow<'static, str> {
        "Grant".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "type": "string" }, generator.subschema_for::<Rights>()] })
    }
}

/// What a token or a group of people may do.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rights {
    /// One of viewer, reader, analyst, operator and admin.
    pub role: String,
    /// The sources, or groups of sources, that the role is limited to. Default: all.
    #[serde(default)]
    pub feeds: Vec<String>,
    /// Whether they may change rules in the console. Default: false.
    #[serde(default)]
    pub edit_rules: bool,
}

impl Rights {
    pub fn check(&self, config: &Config) -> Result<(), String> {
        let (role, feeds) = (&*self.role, config.feed_names());
        if !ROLES.contains(&role) {
            return Err(unknown_name("role", role, &ROLES));
        }
        if let Some(feed) = self.feeds.iter().find(|feed| !feeds.contains(&feed.as_str())) {
            return Err(unknown_name("source or group", feed, &feeds));
        }
        match (role, self.feeds.is_empty(), self.edit_rules) {
            ("admin", false, _) => Err("an admin cannot be limited to some feeds".to_owned()),
            (_, false, true) => {
                Err("editing rules reaches all feeds, so it cannot be limited to some".to_owned())
            }
            ("submit" | "viewer" | "reader", _, true) => {
                Err("editing rules needs the role analyst or above".to_owned())
            }
            _ => Ok(()),
        }
    }
}

impl Access {
    /// Only a secret that cannot be guessed is safe to hash without a salt, and to try without a limit.
    pub const SECRET_RULE: &str =
        "at least 32 ASCII characters without spaces, as from `openssl rand -hex 32`";

    pub fn is_fit_secret(text: &str) -> bool {
        text.len() >= 32 && text.bytes().all(|byte| byte.is_ascii_graphic())
    }
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    if config.access.secret.as_ref().is_some_and(|secret| !Access::is_fit_secret(secret.expose().trim())) {
        findings.fault(&["access", "secret"], format!("`secret` needs {}", Access::SECRET_RULE));
    }
    let Some(oidc) = &config.access.oidc else { return };
    let is_local = |url: url::Url| matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"));
    if !is_web_url(&oidc.issuer)
        || oidc.issuer.starts_with("http:") && !oidc.issuer.parse().is_ok_and(is_local)
    {
        findings.fault(&["access", "oidc", "issuer"], "`issuer` starts with https://");
    }
    for (group, Grant(rights)) in &oidc.roles {
        let keys = ["access", "oidc", "roles", group];
        match rights.check(config) {
            Err(cause) => findings.fault(&keys, cause),
            Ok(()) if rights.role == "submit" => findings.fault(&keys, "the role submit cannot sign in"),
            Ok(()) => {}
        }
    }
}
