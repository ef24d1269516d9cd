//! Tells which step of connecting fails. It sends no message, and takes none.

use std::fmt::Display;
use std::time::Duration;

use heptad_config::links::LinkKind;
use heptad_config::sources::SourceKind;
use heptad_config::{Address, Config, Tls};
use heptad_proto::v1::Step::{HostKey, Login, Name, Permission, Port};
use heptad_proto::v1::{ConnectionTest, Step, TestedStep};
use heptad_rules::unknown_name;
use heptad_runtime::Causes;

use crate::folder::store::LocalFolder;
use crate::s3::Bucket;
use crate::sftp::Sftp;
use crate::socket::{self, Dialer};
use crate::{database, email, files, http};

/// Each step has a shorter deadline of its own, unless the user has set a long `timeout`.
const WHOLE_TEST_WITHIN: Duration = Duration::from_secs(45);

/// Why a partner cannot be used. Its text has no patient data and no secret.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{text}")]
pub struct Failure {
    pub step: Step,
    pub text: String,
}

impl Failure {
    pub fn new(step: Step, text: impl Into<String>) -> Self {
        Self { step, text: text.into() }
    }
}

/// A place with files gives only I/O errors, with a [`Failure`] inside where it knows the step.
impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::new(Permission, error.to_string()))
    }
}

impl From<Failure> for std::io::Error {
    fn from(failure: Failure) -> Self {
        Self::other(failure)
    }
}

pub(crate) trait At<T> {
    /// `lead` goes before the error's own words, unless it is empty.
    fn at(self, step: Step, lead: impl Display) -> Result<T, Failure>;
}

impl<T, E: std::error::Error + 'static> At<T> for Result<T, E> {
    fn at(self, step: Step, lead: impl Display) -> Result<T, Failure> {
        self.map_err(|error| {
            Failure::new(step, format!("{lead}: {}", Causes(&error)).trim_start_matches(": "))
        })
    }
}

/// Where a test runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// In the service that uses the connection, and which therefore holds the ports that it listens on.
    Engine,
    Outside,
}

/// An error says that there is no such link.
pub async fn of_link(config: &Config, name: &str, place: Place) -> Result<ConnectionTest, String> {
    let kind = config.links.get(name).ok_or_else(|| unknown("link", name, config.links.keys()))?.kind();
    let (steps, test): (Vec<Step>, Test) = match kind {
        LinkKind::Mllp(mllp) => {
            let ends = (mllp.address.as_ref(), mllp.listen.as_ref());
            socket_test(ends, mllp.tls.as_ref(), mllp.server_name.as_deref(), place)
        }
        LinkKind::Http(http) => {
            (over_network(http.url().scheme() == "https"), Box::pin(http::link::test(http)))
        }
        LinkKind::Folder(to) => {
            (vec![Permission], Box::pin(files::test_writing(LocalFolder::new(&to.path, &config.data_dir))))
        }
        LinkKind::Sftp(to) => (SFTP.to_vec(), Box::pin(files::test_writing(Sftp::new(to.server())))),
        LinkKind::S3(to) => bucket_test(to.server(), files::test_writing),
        LinkKind::Database(to) => {
            (over_network(false), Box::pin(database::test(&to.url, to.statement.clone())))
        }
        LinkKind::Email(to) => (email::steps(to), Box::pin(email::test(to))),
        LinkKind::Script(_) | LinkKind::Source(_) => (Vec::new(), Box::pin(async { Ok(()) })),
    };
    Ok(run(kind.address(), steps, test).await)
}

/// An error says that there is no such source.
pub async fn of_source(config: &Config, name: &str, place: Place) -> Result<ConnectionTest, String> {
    let source = config.sources.get(name).ok_or_else(|| unknown("source", name, config.sources.keys()))?;
    let Some(kind) = source.kind() else { return Ok(ConnectionTest::default()) };
    let (steps, test): (Vec<Step>, Test) = match kind {
        SourceKind::Mllp(mllp) => {
            let ends = (mllp.connect.as_ref(), mllp.listen.as_ref());
            socket_test(ends, mllp.tls.as_ref(), mllp.server_name.as_deref(), place)
        }
        SourceKind::Http(http) => socket_test((None, Some(&http.listen)), http.tls.as_ref(), None, place),
        SourceKind::Folder(from) => {
            let folder = LocalFolder::new(&from.path, &config.data_dir);
            let test = async move {
                if !from.leave {
                    files::test_writing(folder.clone()).await?;
                }
                files::test_reading(folder, from.reading()).await
            };
            (vec![Permission], Box::pin(test))
        }
        SourceKind::Sftp(from) => {
            (SFTP.to_vec(), Box::pin(files::test_reading(Sftp::new(from.server()), from.reading())))
        }
        SourceKind::S3(from) => {
            bucket_test(from.server(), |bucket| files::test_reading(bucket, from.reading()))
        }
        SourceKind::Database(from) => {
            let statements = Vec::from_iter(
                [database::source::query_of(from, false)].into_iter().chain(from.done.clone()),
            );
            (over_network(false), Box::pin(database::test(&from.url, statements)))
        }
        SourceKind::Timer(_) => (Vec::new(), Box::pin(async { Ok(()) })),
    };
    Ok(run(kind.address(), steps, test).await)
}

type Test<'a> = futures::future::BoxFuture<'a, Result<(), Failure>>;

const SFTP: [Step; 5] = [Name, Port, HostKey, Login, Permission];

fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a String>) -> String {
    unknown_name(kind, name, &Vec::from_iter(known.map(String::as_str)))
}

pub(crate) fn over_network(has_tls: bool) -> Vec<Step> {
    [Name, Port, Step::Tls, Login, Permission]
        .into_iter()
        .filter(|step| has_tls || *step != Step::Tls)
        .collect()
}

fn socket_test<'a>(
    (dialled, listened): (Option<&'a Address>, Option<&'a Address>),
    tls: Option<&'a Tls>,
    server_name: Option<&'a str>,
    place: Place,
) -> (Vec<Step>, Test<'a>) {
    let test = async move {
        if let Some(address) = dialled {
            Dialer::new(address, tls, server_name).dial().await?;
        }
        let Some(address) = listened else { return Ok(()) };
        match socket::listen(address, tls).await {
            Err(Failure { step: Port, .. })
                if place == Place::Engine && socket::dial(address).await.is_ok() =>
            {
                socket::acceptor(tls).map(drop)
            }
            opened => opened.map(drop),
        }
    };
    ([Name, Port].into_iter().chain(tls.map(|_| Step::Tls)).collect(), Box::pin(test))
}

fn bucket_test<'a, F: Future<Output = Result<(), Failure>> + Send + 'a>(
    settings: heptad_config::files::S3Bucket,
    work: impl FnOnce(Bucket) -> F + Send + 'a,
) -> (Vec<Step>, Test<'a>) {
    let steps = over_network(settings.endpoint().starts_with("https"));
    let test = async move {
        http::reach(&settings.endpoint().parse().at(Name, "")?, &settings.tls).await?;
        work(Bucket::new(settings)).await
    };
    (steps, Box::pin(test))
}

async fn run(address: String, steps: Vec<Step>, test: Test<'_>) -> ConnectionTest {
    let silent = |_| Err(Failure::new(Login, "the server took the connection, and then did not answer"));
    let failure = tokio::time::timeout(WHOLE_TEST_WITHIN, test).await.unwrap_or_else(silent).err();
    let passed =
        steps.into_iter().take_while(|step| failure.as_ref().is_none_or(|failure| *step < failure.step));
    let mut steps = Vec::from_iter(passed.map(|step| TestedStep {
        step: step.into(),
        passed: true,
        detail: String::new(),
    }));
    steps.extend(failure.map(|Failure { step, text }| TestedStep {
        step: step.into(),
        passed: false,
        detail: text,
    }));
    ConnectionTest { address, steps }
}
