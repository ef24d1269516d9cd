//! What a test or a template can read: a path of any format, a variable, or a fact of the message's arrival.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use heptad_formats::ValuePath;
use heptad_hl7::Path;
use jiff::tz::TimeZone;

use crate::view::View;

const MAX_RANGE: usize = 500;

#[derive(Debug, Clone)]
pub(crate) enum Reading {
    Field(Path),
    Range(Paths),
    Document(ValuePath),
    Variable(ValuePath),
    /// With its format.
    Now(String),
    Uuid,
    Source,
    Origin,
    /// Of an origin that is a file: its name without folders, and that without its extension.
    OriginName,
    OriginStem,
}

impl Reading {
    /// Never none: what is absent gives one blank.
    pub fn values<'v>(&self, view: View<'v>) -> Vec<Cow<'v, str>> {
        let owned = |text: Cow<str>| Cow::Owned(text.into_owned());
        let mut values: Vec<Cow<str>> = match (self, view.run) {
            (Self::Field(path), _) => view.values(path).collect(),
            (Self::Range(paths), _) => paths.0.iter().flat_map(|path| view.values(path)).collect(),
            (_, None) => Vec::new(),
            (Self::Document(path), Some(run)) => {
                run.notes().document.iter().flat_map(|it| it.values(path)).map(owned).collect()
            }
            (Self::Variable(path), Some(run)) => run
                .notes()
                .variables
                .iter()
                .flat_map(|it| path.select(it))
                .map(|it| owned(it.text()))
                .collect(),
            (Self::Now(format), Some(run)) => {
                vec![
                    run.arrival()
                        .accepted_at
                        .to_zoned_datetime(TimeZone::system())
                        .strftime(format)
                        .to_string()
                        .into(),
                ]
            }
            (Self::Uuid, Some(run)) => vec![run.uuid().to_string().into()],
            (Self::Source, Some(run)) => vec![run.arrival().source.as_str().into()],
            (Self::Origin, Some(run)) => vec![run.arrival().origin.as_str().into()],
            (Self::OriginName, Some(run)) => vec![file_name(&run.arrival().origin).into()],
            (Self::OriginStem, Some(run)) => {
                let name = file_name(&run.arrival().origin);
                vec![name.rsplit_once('.').map_or(name, |(stem, _)| stem).into()]
            }
        };
        values.extend(values.is_empty().then(Cow::default));
        values
    }

    pub fn first<'v>(&self, view: View<'v>) -> Cow<'v, str> {
        match self {
            Self::Field(path) => view.value(path).map(|value| value.decoded()).unwrap_or_default(),
            _ => self.values(view).swap_remove(0),
        }
    }
}

fn file_name(origin: &str) -> &str {
    origin.rsplit('/').next().unwrap_or(origin)
}

impl FromStr for Reading {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(format) = text.strip_prefix("now:") {
            return format
                .parse()
                .map(|crate::transform::TimeFormat(format)| Self::Now(format))
                .map_err(str::to_owned);
        }
        Ok(match text {
            "now" => Self::Now("%Y%m%d%H%M%S%z".to_owned()),
            "uuid" => Self::Uuid,
            "source" => Self::Source,
            "origin" => Self::Origin,
            "origin.name" => Self::OriginName,
            "origin.stem" => Self::OriginStem,
            _ if text.starts_with('$') => Self::Document(text.parse()?),
            _ if text.starts_with("vars.") => Self::Variable(text.replacen("vars", "$", 1).parse()?),
            _ if text.contains("..") => Self::Range(text.parse()?),
            _ => Self::Field(text.parse::<Path>().map_err(|error| error.to_string())?),
        })
    }
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Field(path) => path.fmt(f),
            Self::Range(Paths(all)) => write!(f, "{} to {}", all[0], all[all.len() - 1]),
            Self::Document(path) => path.fmt(f),
            Self::Variable(path) => f.write_str(&path.to_string().replacen('$', "vars", 1)),
            Self::Now(_) => f.write_str("now"),
            Self::Uuid => f.write_str("uuid"),
            Self::Source => f.write_str("source"),
            Self::Origin => f.write_str("origin"),
            Self::OriginName => f.write_str("origin.name"),
            Self::OriginStem => f.write_str("origin.stem"),
        }
    }
}

/// One path, or a range whose last number counts up: `PID-11..14`, `PID-5.3..5`. Never empty.
#[derive(Debug, Clone)]
pub struct Paths(pub Vec<Path>);

impl FromStr for Paths {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (first, last) = text.split_once("..").map_or((text, None), |(first, last)| (first, Some(last)));
        let first = first.trim().parse::<Path>().map_err(|error| error.to_string())?;
        let Some(last) = last else { return Ok(Self(vec![first])) };
        let start = first.subcomponent.or(first.component).unwrap_or(first.field);
        let last = last.trim().parse().ok().filter(|last| (start..=MAX_RANGE).contains(last));
        let with = |number| match first {
            Path { subcomponent: Some(_), .. } => Path { subcomponent: Some(number), ..first },
            Path { component: Some(_), .. } => Path { component: Some(number), ..first },
            _ => Path { field: number, ..first },
        };
        Ok(Self(
            (start..=last.ok_or("a range ends with a higher number, as in PID-11..14")?).map(with).collect(),
        ))
    }
}
