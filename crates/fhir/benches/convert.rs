//! Messages a second that one core decodes, parses and writes as Bundles. It fails below the floor.
//!
//! `cargo bench -p heptad-fhir --bench convert [-- FILE]` takes its messages from FILE, or else from the standard
//! workload in the folder that `HL7_CORPUS` names, or else from the starter's samples.

use std::error::Error;
use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use heptad_fhir::Settings;
use heptad_hl7::{Message, Piece, RawMessage, ReadOptions};

/// As in the program.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const FLOOR: f64 = 5000.0;
const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(1);
const SAMPLES: [&str; 2] =
    [include_str!("../../heptad/starter/adt.hl7"), include_str!("../../heptad/starter/oru.hl7")];

fn main() -> Result<(), Box<dyn Error>> {
    let workload = std::env::var_os("HL7_CORPUS")
        .map(|corpus| PathBuf::from(corpus).join("google+simhospital/messages.hl7"));
    let file =
        std::env::args().skip(1).find(|argument| !argument.starts_with("--")).map(PathBuf::from).or(workload);
    let bytes = file.map_or_else(|| Ok(SAMPLES.concat().into_bytes()), std::fs::read)?;
    let messages: Vec<RawMessage> = heptad_hl7::split(&bytes, ReadOptions::default())
        .into_iter()
        .filter_map(|piece| if let Piece::Message(raw) = piece { Some(raw) } else { None })
        .collect();

    let settings = Settings::default();
    let (mut rate, mut size) = (0.0_f64, 0);
    for _ in 0..ROUNDS {
        let (start, mut converted, mut written) = (Instant::now(), 0, 0);
        while start.elapsed() < ROUND {
            for RawMessage { bytes, charset } in &messages {
                let text = charset.decode(bytes)?;
                written +=
                    black_box(heptad_fhir::bundle(&Message::parse_in(&text, *charset)?, &settings)?).len();
            }
            converted += messages.len();
        }
        rate = rate.max(converted as f64 / start.elapsed().as_secs_f64());
        size = written / converted.max(1);
    }
    println!(
        "FHIR: {rate:.0} messages/s in the best of {ROUNDS} rounds, of {} bytes as HL7 and {} as a Bundle",
        bytes.len() / messages.len().max(1),
        size,
    );
    if rate < FLOOR { Err(format!("that is below the floor of {FLOOR}").into()) } else { Ok(()) }
}
