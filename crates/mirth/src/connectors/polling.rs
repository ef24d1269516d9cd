//! When a source polls, and sources that are a script on a timer.

use super::time;
use crate::channel::{Draft, Step};
use crate::element::Element;
use crate::yaml::Map;

const DAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
const DAY: u64 = 86_400_000;

enum Schedule {
    Every(u64),
    Cron(String),
}

impl Schedule {
    /// Also says whether Mirth keeps to it only in some hours or on some days, which this does not say.
    fn of(properties: &Element) -> (Self, bool) {
        let nothing = Element::default();
        let poll = properties.find("pollConnectorProperties").unwrap_or(&nothing);
        poll.value();
        let limits = poll.find("pollConnectorPropertiesAdvanced").unwrap_or(&nothing);
        // Java counts Sunday as 1.
        let inactive = limits.texts("inactiveDays");
        let active = Vec::from_iter(
            (1..).zip(DAYS).filter(|(index, _)| inactive.get(*index) != Some(&"true")).map(|(_, day)| day),
        );
        let days = match limits.is_not("weekly") {
            true => format!("{} * ?", limits.text("dayOfMonth")),
            false => {
                format!("? * {}", if active.len() == DAYS.len() { "*".to_owned() } else { active.join(",") })
            }
        };
        match (poll.text("pollingType").to_uppercase().as_str(), poll.items("cronJobs")) {
            ("TIME", _) => (
                Self::Cron(format!("0 {} {} {days}", poll.text("pollingMinute"), poll.text("pollingHour"))),
                false,
            ),
            ("CRON", [first, others @ ..]) => {
                (Self::Cron(first.text("expression").to_owned()), !others.is_empty())
            }
            _ => (
                Self::Every(poll.number("pollingFrequency").unwrap_or(5_000).max(100)),
                days != "? * *" || limits.is_not("allDay"),
            ),
        }
    }
}

/// The `poll` of a source of files or rows, unless it is Heptad's default.
pub(super) fn interval(draft: &mut Draft, properties: &Element) -> Option<String> {
    match Schedule::of(properties) {
        (Schedule::Every(interval), false) => {
            Some(interval).filter(|interval| *interval != 5_000).map(|interval| time(interval.min(DAY)))
        }
        (schedule, _) => {
            draft.attend("Mirth polled only at set times, and this source polls all day. To send only at such times, give its links `hours`");
            Some(if let Schedule::Every(interval) = schedule {
                time(interval.min(DAY))
            } else {
                "1m".to_owned()
            })
        }
    }
}

/// `keys` are further ones of the script.
pub(super) fn timer(draft: &mut Draft, properties: &Element, code: &str, keys: Map) -> Map {
    let mut step = Step { keys, ..Step::default() };
    super::deploy(draft, &mut step);
    step.stage("reader", [draft.script("reader", code)]);
    let (schedule, is_limited) = Schedule::of(properties);
    if is_limited {
        draft.attend("Mirth's schedule has limits or further jobs that this timer lacks. Write the whole of it as `cron`");
    }
    let timer = match schedule {
        Schedule::Every(interval) => Map::of("every", time(interval)),
        Schedule::Cron(expression) => Map::of("cron", expression),
    };
    Map::of("timer", timer.with("script", step.finish(draft)))
}
