//! Messages a second that one core splits, parses, and then profiles, validates, compares or de-identifies.
//!
//! `cargo bench -p heptad-conformance --bench workbench [-- FILE]` takes its messages from FILE, if one is given.
//! It fails if a job is slower than its floor.

use std::error::Error;
use std::hint::black_box;
use std::rc::Rc;
use std::time::{Duration, Instant};

use heptad_conformance::compare::{Comparison, Delivery, Routing, Sent};
use heptad_conformance::deidentify::Deidentifier;
use heptad_conformance::profile::Profile;
use heptad_conformance::validate::{self, Summary};
use heptad_hl7::{Message, Piece, RawMessage, ReadOptions};
use heptad_rules::{Arrival, Body, Definitions, Named, Offline, Outcome, Rules, Run, Scope, World};
use serde_json::json;

const RUN_FOR: Duration = Duration::from_secs(2);
const FLOOR: f64 = 20_000.0;
const ADMISSIONS: &str = include_str!("../../heptad/starter/adt.hl7");
const RESULTS: &str = include_str!("../../heptad/starter/oru.hl7");

type Fallible<T> = Result<T, Box<dyn Error>>;

/// Three destinations, of which one changes every message and one takes patients of one sex.
fn rules(receiver: &str, sex: &str) -> Fallible<Rules> {
    let destinations = serde_json::from_value(json!({
        "archive": { "link": "out" },
        "emr": { "link": "out", "transform": [{ "set": { "path": "MSH-5", "value": receiver } }] },
        "clinic": { "link": "out", "match": { "PID-8": sex } },
    }))?;
    let (lookups, transforms, bins) = (&Named::default(), &Named::default(), &Named::default());
    let definitions = Definitions { lookups, transforms, bins, destinations: &destinations };
    Ok(Rules::compile(definitions, &mut |file| std::fs::read(file)).0)
}

fn routing<'a>(outcome: &'a Outcome, received: &'a RawMessage) -> Routing<'a> {
    let deliveries = outcome.destinations.iter().map(|addressed| {
        let copies = addressed.copies.iter().flatten().map(|copy| {
            let bytes = copy.changed.as_ref().map_or(&received.bytes, |output| &output.bytes);
            Sent { bytes, charset: received.charset, is_hl7: true, variables: "" }
        });
        Delivery {
            destination: &addressed.destination.name,
            link: "",
            queue: "",
            copies: Ok(copies.collect()),
        }
    });
    Routing { deliveries: deliveries.collect(), stopped: None }
}

/// Prints the rate of a job, and returns it.
fn measure(name: &str, file: &[u8], mut job: impl FnMut(&RawMessage) -> Fallible<()>) -> Fallible<f64> {
    let (start, mut count) = (Instant::now(), 0_u32);
    while start.elapsed() < RUN_FOR {
        for piece in heptad_hl7::split(file, ReadOptions::default()) {
            if let Piece::Message(raw) = piece {
                job(&raw)?;
                count += 1;
            }
        }
    }
    let rate = f64::from(count) / start.elapsed().as_secs_f64();
    println!("{name}: {rate:.0} messages/s");
    Ok(rate)
}

fn parsed(mut job: impl FnMut(&Message)) -> impl FnMut(&RawMessage) -> Fallible<()> {
    move |raw| {
        job(&Message::parse_in(&raw.text(), raw.charset)?);
        Ok(())
    }
}

fn main() -> Fallible<()> {
    let file = match std::env::args().skip(1).find(|argument| !argument.starts_with("--")) {
        Some(path) => std::fs::read(path)?,
        None => [ADMISSIONS, RESULTS].concat().repeat(100).into_bytes(),
    };
    let (mut profile, mut summary, mut comparison) =
        (Profile::default(), Summary::default(), Comparison::default());
    let (sides, world) =
        ([rules("EMR", "F")?, rules("EHR", "M")?], Rc::new(Offline::default()) as Rc<dyn World>);
    let compare = |raw: &RawMessage| {
        let (body, arrival) = (Body::stored("", &raw.bytes, raw.charset.name()), Arrival::now("feed", ""));
        let apply =
            |rules| Rules::apply(rules, body, &Run::new(arrival.clone(), world.clone()), Scope::default());
        comparison.add(&"", &[[routing(&apply(&sides[0])?, raw), routing(&apply(&sides[1])?, raw)]]);
        Ok(())
    };
    let rates = [
        measure("profile", &file, parsed(|message| profile.add(message)))?,
        measure(
            "validate",
            &file,
            parsed(|message| summary.add(&"", message, validate::findings(message, None))),
        )?,
        measure("compare", &file, compare)?,
    ];
    let deidentifier = Deidentifier::new(b"key");
    measure("deidentify", &file, parsed(|message| drop(black_box(deidentifier.copy(message)))))?;
    black_box((profile.report(1), summary.report(), comparison.report()));
    if rates.iter().all(|rate| *rate >= FLOOR) {
        Ok(())
    } else {
        Err(format!("slower than {FLOOR} messages/s").into())
    }
}
