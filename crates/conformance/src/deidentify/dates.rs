//! Moves dates by a number of days: in their own fields, and in free text in the spelling that they have there.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashSet;
use heptad_hl7::{Precision, Timestamp};
use jiff::SignedDuration;
use jiff::civil::Date;
use regex::Regex;

use super::tokens::{cased_like, is_number, spliced};

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const LIKELY_YEARS: Range<i16> = 1880..2100;

/// Three numbers, or two and a month's name, or a month's name and a year, or eight or more digits.
static CANDIDATES: LazyLock<Regex> = LazyLock::new(|| {
    let names = MONTHS.map(|name| format!("{}(?:{})?", &name[..3], &name[3..])).join("|");
    let (month, day) = (format!("(sept|{names})"), "([0-9]+(?:st|nd|rd|th)?)");
    let forms = [
        r"([0-9]+)[-/.]([0-9]+)[-/.]([0-9]+)".to_owned(),
        format!(r"{day}(?: of |\. |[-/ ])?{month}\.?,?[-/ ]?([0-9]+)"),
        format!(r"\b{month}\.? ?{day}(?:, ?| )([0-9]{{4,}})"),
        format!(r"\b{month}\.?,? ([0-9]{{4,}})"),
        "([0-9]{8,})".to_owned(),
    ];
    Regex::new(&format!("(?i-u){}", forms.join("|"))).expect("the forms are valid patterns")
});

/// Where a text has the year, the month and, unless it is left out, the day.
type Reading = (Range<usize>, Range<usize>, Option<Range<usize>>);

pub(super) struct Shift<'a> {
    pub days: i64,
    /// Those in the message's own fields. They settle what could be read in two ways.
    pub known: &'a HashSet<Date>,
}

impl Shift<'_> {
    /// The value of a date's field. What cannot be read as a date cannot be moved, and is left out.
    pub fn field(&self, value: &str) -> String {
        let is_placeholder = value.starts_with("9999") || !value.contains(|it| matches!(it, '1'..='9'));
        match value.parse::<Timestamp>() {
            Ok(time) if time.civil.year() < 9999 && time.civil.year() >= 1000 => {
                // A year or a month moves as its middle does.
                let days_in = [(Precision::Year, 182), (Precision::Month, 14)]
                    .into_iter()
                    .find(|it| it.0 == time.precision);
                let date = moved(time.civil.date(), self.days + days_in.map_or(0, |(_, days)| days));
                Timestamp { civil: date.to_datetime(time.civil.time()), ..time }.to_string()
            }
            _ if is_placeholder && value.matches(char::is_alphabetic).count() <= 1 => value.to_owned(),
            _ => self.in_text(value).next().map(|(_, date)| date).unwrap_or_default(),
        }
    }

    /// Each date in a text, with what is to stand there.
    pub fn in_text(&self, text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
        CANDIDATES.captures_iter(text).filter_map(|captures| {
            let (span, whole) = captures.get(0).map(|whole| (whole.range(), whole.as_str()))?;
            if is_within_dotted_number(text, &span) {
                return None;
            }
            let within = |piece: regex::Match| piece.start() - span.start..piece.end() - span.start;
            let pieces = Vec::from_iter(captures.iter().skip(1).flatten().map(within));
            let dates = Vec::from_iter(
                readings(whole, &pieces).into_iter().filter_map(|it| Some((read(whole, &it)?, it))),
            );
            let known =
                dates.iter().find_map(|(date, reading)| Some((self.known_as(*date, reading)?, reading)));
            let likely =
                || dates.iter().find(|(_, reading)| is_likely(whole, reading)).map(|(date, it)| (*date, it));
            let (date, reading) = known.or_else(likely)?;
            Some((span, write(whole, reading, moved(date, self.days))))
        })
    }

    /// A year of two digits may be in either century.
    fn known_as(&self, date: Date, (year, ..): &Reading) -> Option<Date> {
        let earlier = (year.len() == 2).then(|| Date::new(date.year() - 100, date.month(), date.day()).ok());
        [Some(date), earlier.flatten()].into_iter().flatten().find(|date| self.known.contains(date))
    }
}

/// Such as an OID, or the decimals of a result.
fn is_within_dotted_number(text: &str, span: &Range<usize>) -> bool {
    let follows = matches!(text.as_bytes()[..span.start], [.., b'0'..=b'9', b'.']);
    let goes_on = matches!(text.as_bytes()[span.end..], [b'.', b'0'..=b'9', ..]);
    follows || (goes_on && text[span.clone()].contains('.'))
}

fn moved(date: Date, days: i64) -> Date {
    date.saturating_add(SignedDuration::from_hours(24 * days))
}

/// The likeliest first.
fn readings(text: &str, pieces: &[Range<usize>]) -> Vec<Reading> {
    let reading = |year: &Range<usize>, month: &Range<usize>, day: &Range<usize>| {
        (year.clone(), month.clone(), Some(day.clone()))
    };
    match pieces {
        [digits] if digits.len() == 8 => {
            vec![(0..4, 4..6, Some(6..8)), (4..8, 0..2, Some(2..4)), (4..8, 2..4, Some(0..2))]
        }
        [_] => vec![(0..4, 4..6, Some(6..8))],
        [month, year] => vec![(year.clone(), month.clone(), None)],
        [year, month, day] if year.len() == 4 && text[year.clone()].parse::<i16>().is_ok() => {
            vec![reading(year, month, day)]
        }
        [first, second, year] if text.contains('.') => {
            vec![reading(year, second, first), reading(year, first, second)]
        }
        [first, second, year] => vec![reading(year, first, second), reading(year, second, first)],
        _ => Vec::new(),
    }
}

/// Whether it is surely a date, though no field has it. `1.2.10` may be a version, and `10-10-20` a dose.
fn is_likely(text: &str, (year, month, _): &Reading) -> bool {
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return year.start == 0 && text.len() != 10 && text.parse::<Timestamp>().is_ok();
    }
    year.len() == 4 || !is_number(&text[month.clone()]) || (text.len() == 8 && text.contains('/'))
}

fn read(text: &str, (year, month, day): &Reading) -> Option<Date> {
    let small = |digits: &str| digits.parse::<i8>().ok().filter(|_| digits.len() <= 2);
    let named = |name: &str| {
        MONTHS
            .iter()
            .zip(1..)
            .find(|it| name.get(..3).is_some_and(|start| it.0[..3].eq_ignore_ascii_case(start)))
    };
    let year = match (text[year.clone()].parse::<i16>().ok()?, year.len()) {
        (year, 2) => 2000 + year,
        (year, 4) if LIKELY_YEARS.contains(&year) => year,
        _ => return None,
    };
    let month = small(&text[month.clone()]).or_else(|| Some(named(&text[month.clone()])?.1))?;
    let day = day.clone().map_or(Some(15), |day| small(text[day].trim_end_matches(char::is_alphabetic)))?;
    Date::new(year, month, day).ok()
}

/// Each piece keeps its style: its zero in front, its two digits, or its short or long name.
fn write(text: &str, (year, month, day): &Reading, date: Date) -> String {
    let (old_month, name) = (&text[month.clone()], MONTHS[usize::from(date.month().unsigned_abs()) - 1]);
    let is_padded = |piece: &Range<usize>| {
        text[piece.clone()].starts_with('0') || (piece.len() == 2 && is_number(old_month))
    };
    let number = |piece: &Range<usize>, value: i8| {
        if is_padded(piece) { format!("{value:02}") } else { value.to_string() }
    };
    let new_month = match old_month.len() {
        _ if is_number(old_month) => number(month, date.month()),
        3 => cased_like(old_month, &name[..3]),
        _ => cased_like(old_month, name),
    };
    let new_year = format!("{:04}", date.year()).split_off(4 - year.len());
    let mut pieces = vec![(year.clone(), new_year), (month.clone(), new_month)];
    pieces.extend(day.iter().map(|day| (day.clone(), number(day, date.day()))));
    pieces.sort_by_key(|(span, _)| span.start);
    spliced(text, pieces)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_shift(work: impl FnOnce(Shift)) {
        work(Shift { days: -400, known: &HashSet::from_iter([jiff::civil::date(1970, 3, 2)]) });
    }

    #[test]
    fn a_field_keeps_its_precision_time_and_zone() {
        with_shift(|shift| {
            for (real, expected) in [
                ("20260105081500.25-0500", "20241201081500.25-0500"),
                ("202601", "202412"),
                ("2026", "2025"),
                ("1970-03-02", "1969-01-26"),
                ("99991231", "99991231"),
                ("00000000", "00000000"),
                ("19700230", ""),
                ("last Easter", ""),
            ] {
                assert_eq!(shift.field(real), expected);
            }
        });
    }

    #[test]
    fn a_date_in_text_keeps_its_spelling() {
        with_shift(|shift| {
            for (real, expected) in [
                ("DOB:19700302.", "DOB:19690126."),
                ("02031970, 19700302007", "26011969, 19690126007"),
                ("03/02/1970 or 02/03/1970 or 2.3.70", "01/26/1969 or 26/01/1969 or 26.1.69"),
                ("on 2026-01-05T08:15", "on 2024-12-01T08:15"),
                ("1/5/2026, 01/05/26, 5.1.2026", "12/1/2024, 12/01/24, 1.12.2024"),
                ("March 2nd, 1970; 02-MAR-70; January 2026", "January 26, 1969; 26-JAN-69; December 2024"),
            ] {
                assert_eq!(spliced(real, shift.in_text(real)), expected);
            }
            let clinical = "BP 120/80, 10-10-20 units, v1.2.10, 1.2.2010.5, 0.20260105, 3.5-5.1, code 38341003, 5 may 100";
            assert_eq!(shift.in_text(clinical).count(), 0);
        });
    }
}
