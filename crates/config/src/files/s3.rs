//! `s3`, of a source and of a link.

use super::{no_further_keys, reading_keys, writing_keys};
use crate::findings::Checker;
use crate::values::is_web_url;
use crate::{Secret, TimeSpan, Tls};

macro_rules! bucket_keys {
    ($further_keys:ident, $name:ident { $($fields:tt)* }) => {
        $further_keys! {
            $name {
                /// Such as https://minio.example.org:9000. Default: Amazon's, for `region`.
                pub endpoint: Option<String>,
                /// Default: us-east-1.
                #[serde(default = "default_region")]
                pub region: String,
                /// The bucket's name.
                pub bucket: String,
                /// The folder within the bucket, such as in/.
                #[serde(default)]
                pub prefix: String,
                /// The id of the access key.
                pub access_key: Secret,
                /// The secret of `access_key`.
                pub secret_key: Secret,
                /// For temporary credentials.
                pub session_token: Option<Secret>,
                /// For an https endpoint: a private authority, or a client certificate.
                #[serde(default)]
                pub tls: Tls,
                /// For each request, and for each wait within a download. Default: 30s.
                #[serde(default = "crate::values::seconds::<30>")]
                pub timeout: TimeSpan,
                $($fields)*
            }
        }

        impl $name {
            pub fn server(&self) -> S3Bucket {
                let Self { endpoint, region, bucket, prefix, access_key, secret_key, session_token, tls, timeout, .. } = self.clone();
                S3Bucket { endpoint, region, bucket, prefix, access_key, secret_key, session_token, tls, timeout }
            }
        }
    };
}

bucket_keys!(no_further_keys, S3Bucket {});
bucket_keys!(writing_keys, S3Link {});
bucket_keys!(reading_keys, S3Source {
    /// The prefix for finished files, in place of deleting them. Like `prefix`, it starts at the top of the bucket.
    pub archive: Option<String>,
});

fn default_region() -> String {
    "us-east-1".to_owned()
}

impl S3Bucket {
    pub fn endpoint(&self) -> String {
        let given = self.endpoint.as_ref().map(|endpoint| endpoint.trim().trim_end_matches('/').to_owned());
        given.unwrap_or_else(|| format!("https://s3.{}.amazonaws.com", self.region))
    }

    /// As every role may see it.
    pub fn location(&self) -> String {
        format!("{}/{}/{}", self.endpoint(), self.bucket, self.prefix.trim_matches('/'))
    }

    pub(crate) fn check(&self, checker: &mut Checker) {
        let is_plain = is_web_url(&self.endpoint()) && !self.endpoint().contains(['@', '?']);
        checker.require(
            is_plain,
            "endpoint",
            "is a URL that starts with http:// or https://, without a password",
        );
        let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_');
        let rule = "is the bucket's name alone; its folder goes in `prefix`";
        checker.require(!self.bucket.is_empty() && self.bucket.chars().all(is_name), "bucket", rule);
        checker.client_tls(&self.tls);
        checker.time("timeout", self.timeout);
    }
}
