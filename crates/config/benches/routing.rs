//! Messages a second that one core decodes, parses and routes among 100 destinations.
//!
//! `cargo bench -p heptad-config --bench routing [-- FILE]` takes its messages from FILE, if one is given.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use heptad_config::Config;
use heptad_hl7::{Message, Piece, RawMessage, ReadOptions};
use heptad_rules::{Decision, Original};

const RUN_FOR: Duration = Duration::from_secs(2);
const SAMPLES: [&str; 2] =
    [include_str!("../../heptad/starter/adt.hl7"), include_str!("../../heptad/starter/oru.hl7")];

/// 98 that pick by five kinds of test, one that takes everything, and one that changes admissions.
fn configuration() -> String {
    let picky = (0..98).map(|n| match n % 5 {
        0 => format!("MSH-9.1: [ADT, SIU], MSH-9.2: [A01, A04, A08], MSH-4: Facility {n}"),
        1 => format!("MSH-9.1: ORU, OBR-4.1: [PANEL{n}, SCREEN{n}]"),
        2 => format!("MSH-11: {{ not: [T, D] }}, PV1-3.1: {{ prefix: WARD{n}- }}"),
        3 => format!("PID-3.1: {{ regex: '^X{n}-[0-9]+$' }}"),
        _ => format!("MSH-9.1: ORU, same: {{ OBX-3.1: CODE{n}, OBX-8: [H, L] }}"),
    });
    let picky: String =
        picky.zip(0..).map(|(tests, n)| format!("  d{n}: {{ link: out, match: {{ {tests} }} }}\n")).collect();
    format!(
        "links: {{ out: {{ folder: {{ path: out }} }} }}\n\
         bins: {{ debug: {{ match: {{ MSH-11: D }} }} }}\n\
         destinations:\n{picky}  all: {{ link: out }}\n  \
         changed: {{ link: out, match: {{ MSH-9.1: ADT }}, transform: {{ set: {{ path: MSH-5, value: EMR }} }} }}\n"
    )
}

fn main() -> Result<(), Box<dyn Error>> {
    let config = Config::parse("heptad.yaml", configuration())?;
    let file = std::env::args().skip(1).find(|argument| !argument.starts_with("--"));
    let bytes = file.map_or_else(|| Ok(SAMPLES.concat().into_bytes()), std::fs::read)?;
    let messages: Vec<RawMessage> = heptad_hl7::split(&bytes, ReadOptions::default())
        .into_iter()
        .filter_map(|piece| if let Piece::Message(raw) = piece { Some(raw) } else { None })
        .collect();

    let (start, mut routed, mut copies) = (Instant::now(), 0, 0);
    while start.elapsed() < RUN_FOR {
        for RawMessage { bytes, charset } in &messages {
            let text = charset.decode(bytes)?;
            let message = Message::parse_in(&text, *charset)?;
            if let Decision::Matched(destinations) = config.rules.route("feed", &message) {
                for destination in destinations {
                    black_box(destination.prepare(Original {
                        bytes,
                        charset: *charset,
                        message: &message,
                    })?);
                    copies += 1;
                }
            }
        }
        routed += messages.len();
    }
    println!(
        "{:.0} messages/s, with {} destinations, {} bytes and {:.2} copies a message",
        routed as f64 / start.elapsed().as_secs_f64(),
        config.rules.destinations().len(),
        bytes.len() / messages.len().max(1),
        f64::from(copies) / routed as f64,
    );
    Ok(())
}
