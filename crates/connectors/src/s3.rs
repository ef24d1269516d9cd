//! A prefix in an S3 bucket, as a place for files. An object appears whole, so nothing needs a draft.

use std::io::{self, ErrorKind};
use std::path::Path as FilePath;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use futures::TryStreamExt;
use heptad_config::files::S3Bucket;
use heptad_proto::v1::Step;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::client::{HttpClient, HttpConnector};
use object_store::path::Path;
use object_store::{ClientOptions, Error, GetOptions, GetRange, ObjectMeta, ObjectStore, ObjectStoreExt};
use object_store::{PutMode, PutPayload, RetryConfig, UpdateVersion};
use parking_lot::Mutex;
use regex::Regex;
use tokio_util::io::StreamReader;

use crate::connection_test::{At, Failure};
use crate::files::selection::{Entry, Stamp};
use crate::files::source::Archive;
use crate::files::{Download, Draft, Files};
use crate::socket::CONNECT_WITHIN;

/// S3's own codes for credentials that it does not know.
const ABOUT_THE_LOGIN: [&str; 5] = [
    "InvalidAccessKeyId",
    "SignatureDoesNotMatch",
    "ExpiredToken",
    "InvalidToken",
    "AuthorizationHeaderMalformed",
];

static CODE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<Code>(\w+)</Code>|status code: (\d{3})").expect("a valid pattern"));

pub(crate) struct Bucket {
    settings: S3Bucket,
    /// Made anew after a failure, so that renewed certificates are taken up.
    client: Mutex<Option<Arc<AmazonS3>>>,
}

/// `archive` starts at the top of the bucket.
pub(crate) fn within(prefix: &str, archive: &str) -> Archive {
    let archive = archive.trim_matches('/');
    let inside = FilePath::new(archive).strip_prefix(prefix.trim_matches('/')).ok().map(FilePath::to_owned);
    Archive { folder: format!("/{archive}"), inside }
}

/// Hands the library our own client.
#[derive(Debug)]
struct Connector(reqwest::Client);

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.0.clone()))
    }
}

impl Bucket {
    pub fn new(settings: S3Bucket) -> Self {
        Self { settings, client: Mutex::default() }
    }

    /// It is given its credentials, so it never asks a metadata service for any. It retries nothing: its callers do, in order.
    fn connect(&self) -> Result<AmazonS3, Failure> {
        let S3Bucket { region, bucket, access_key, secret_key, session_token, tls, timeout, .. } =
            &self.settings;
        let web = heptad_web::client(tls)
            .at(Step::Tls, "")?
            .connect_timeout(CONNECT_WITHIN)
            .read_timeout(timeout.0);
        let builder = AmazonS3Builder::new()
            .with_http_connector(Connector(web.build().at(Step::Tls, "")?))
            .with_endpoint(self.settings.endpoint())
            .with_allow_http(true)
            .with_region(region)
            .with_bucket_name(bucket)
            .with_access_key_id(access_key.expose().trim())
            .with_secret_access_key(secret_key.expose().trim())
            .with_disable_bulk_delete(true)
            .with_retry(RetryConfig {
                max_retries: 0,
                retry_timeout: Duration::ZERO,
                ..RetryConfig::default()
            });
        session_token
            .iter()
            .fold(builder, |builder, token| builder.with_token(token.expose().trim()))
            .build()
            .at(Step::Name, "")
    }

    async fn with<T, F: Future<Output = Result<T, Error>>>(
        &self,
        work: impl FnOnce(Arc<AmazonS3>) -> F,
    ) -> io::Result<T> {
        let kept = self.client.lock().take();
        let client = kept.map_or_else(|| self.connect().map(Arc::new), Ok)?;
        let result = work(client.clone()).await.map_err(plain)?;
        *self.client.lock() = Some(client);
        Ok(result)
    }

    fn key(&self, name: &str) -> Result<Path, Error> {
        let whole = if name.starts_with('/') {
            name.to_owned()
        } else {
            format!("{}/{name}", self.settings.prefix.trim_matches('/'))
        };
        Ok(Path::parse(whole.trim_matches('/'))?)
    }

    async fn meta(&self, name: &str) -> io::Result<Option<ObjectMeta>> {
        self.with(async |s3| match s3.head(&self.key(name)?).await {
            Err(Error::NotFound { .. }) => Ok(None),
            found => found.map(Some),
        })
        .await
    }

    /// False if `mode` forbids it.
    async fn put(&self, name: &str, content: PutPayload, mode: PutMode) -> io::Result<bool> {
        self.with(async |s3| match s3.put_opts(&self.key(name)?, content, mode.into()).await {
            Err(Error::AlreadyExists { .. } | Error::Precondition { .. }) => Ok(false),
            put => put.map(|_| true),
        })
        .await
    }
}

#[async_trait::async_trait]
impl Files for Bucket {
    async fn list(&self, enters: &(dyn for<'a> Fn(&'a str) -> bool + Sync)) -> io::Result<Vec<Entry>> {
        self.with(async |s3| {
            let top = self.key("")?;
            let name = |key: &Path| key.as_ref()[top.as_ref().len()..].trim_start_matches('/').to_owned();
            let (mut entries, mut folders) = (Vec::new(), vec![top.clone()]);
            while let Some(folder) = folders.pop() {
                let listing = s3.list_with_delimiter(Some(&folder)).await?;
                let files = listing.objects.iter().filter(|object| object.location != folder);
                entries.extend(files.map(|object| Entry::new(name(&object.location), stamp(object))));
                folders.extend(
                    listing
                        .common_prefixes
                        .into_iter()
                        .filter(|inner| *inner != folder && enters(&name(inner))),
                );
            }
            Ok(entries)
        })
        .await
    }

    async fn drafts(&self, _: &str) -> io::Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn stamp(&self, name: &str) -> io::Result<Option<Stamp>> {
        Ok(self.meta(name).await?.as_ref().map(stamp))
    }

    async fn open(&self, name: &str, start: u64) -> io::Result<Download> {
        let options =
            GetOptions { range: (start > 0).then_some(GetRange::Offset(start)), ..GetOptions::default() };
        let object = self.with(async |s3| s3.get_opts(&self.key(name)?, options).await).await?;
        Ok(Box::pin(StreamReader::new(object.into_stream().map_err(plain))))
    }

    async fn draft(&self, _: &str, contents: Vec<Bytes>) -> io::Result<Vec<Draft>> {
        Ok(contents.into_iter().map(|content| Draft { name: None, content }).collect())
    }

    async fn reveal(&self, draft: &Draft, name: &str, replaces: bool) -> io::Result<bool> {
        // Some servers ignore the condition, so a name is looked up too. One that may not be is left to the condition.
        let is_taken = !replaces && self.meta(name).await.is_ok_and(|found| found.is_some());
        let mode = if replaces { PutMode::Overwrite } else { PutMode::Create };
        Ok(!is_taken && self.put(name, draft.content.clone().into(), mode).await?)
    }

    /// An object cannot grow, so the whole is put again, unless somebody has changed it meanwhile.
    async fn append(&self, name: &str, _: u64, bytes: Bytes) -> io::Result<()> {
        let (before, mode) = self
            .with(async |s3| match s3.get(&self.key(name)?).await {
                Err(Error::NotFound { .. }) => Ok((Bytes::new(), PutMode::Create)),
                found => {
                    let found = found?;
                    let version = UpdateVersion { e_tag: found.meta.e_tag.clone(), version: None };
                    Ok((found.bytes().await?, PutMode::Update(version)))
                }
            })
            .await?;
        let is_put = self.put(name, PutPayload::from_iter([before, bytes]), mode).await?;
        is_put.then_some(()).ok_or_else(|| io::Error::other("somebody else changed the object"))
    }

    /// An addition is never torn here.
    async fn truncate(&self, _: &str, _: u64) -> io::Result<()> {
        Ok(())
    }

    async fn rename(&self, from: &str, to: &str) -> io::Result<bool> {
        if self.meta(to).await?.is_some() {
            return Ok(false);
        }
        self.with(async |s3| s3.copy(&self.key(from)?, &self.key(to)?).await).await?;
        self.remove(from).await.map(|()| true)
    }

    async fn remove(&self, name: &str) -> io::Result<()> {
        self.with(async |s3| match s3.delete(&self.key(name)?).await {
            Err(Error::NotFound { .. }) => Ok(()),
            removed => removed,
        })
        .await
    }
}

/// A listing and a HEAD give the time with different precision, so the ETag tells a change.
fn stamp(object: &ObjectMeta) -> Stamp {
    let version =
        object.e_tag.as_ref().map(|tag| xxhash_rust::xxh3::xxh3_64(tag.trim_matches('"').as_bytes()));
    Stamp { modified: object.last_modified.into(), size: object.size, version }
}

/// The library's own words hold the object's name, so only the server's code or the last cause is kept.
fn plain(error: Error) -> io::Error {
    if matches!(error, Error::InvalidPath { .. }) {
        return io::Error::new(
            ErrorKind::InvalidFilename,
            "an object's name has an empty part, a part of dots, or a control character",
        );
    }
    let words = error.to_string();
    let code = CODE
        .captures_iter(&words)
        .last()
        .and_then(|found| found.get(1).or(found.get(2)))
        .map(|code| code.as_str());
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    let cause = causes.last().map(ToString::to_string).filter(|cause| !cause.contains('/'));
    match code {
        Some(code) if ABOUT_THE_LOGIN.contains(&code) => {
            Failure::new(Step::Login, format!("the server answered {code}"))
        }
        Some(code) => Failure::new(Step::Permission, format!("the server answered {code}")),
        None => Failure::new(Step::Login, cause.unwrap_or_else(|| "the request failed".to_owned())),
    }
    .into()
}
