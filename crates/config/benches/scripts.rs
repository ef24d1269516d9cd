//! What a ten-line script and one of Mirth's cost beside the equal rules, and the memory of 300 scripted destinations.
//!
//! `cargo bench -p heptad-config --bench scripts`

use std::error::Error;
use std::hint::black_box;
use std::rc::Rc;
use std::time::{Duration, Instant};

use heptad_config::Config;
use heptad_rules::{Arrival, Body, Offline, Run, Scope};

const RUN_FOR: Duration = Duration::from_secs(2);
const SAMPLE: &str = include_str!("../../heptad/starter/adt.hl7");
const RULES: &str = include_str!("equal_rules.yaml");
const SCRIPT: &str = include_str!("ten_lines.js");
const MIRTH_RULES: &str = include_str!("mirth_rules.yaml");
const MIRTH_TRANSFORMER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/mirth_transformer.js");
const MIRTH_LIMIT_MICROSECONDS: f64 = 500.0;

fn config(scripts: &str, steps: impl Iterator<Item = String>) -> Result<Config, Box<dyn Error>> {
    let destinations: String =
        steps.zip(0..).map(|(steps, n)| format!("  d{n}: {{ link: out, transform: {steps} }}\n")).collect();
    Ok(Config::parse(
        "heptad.yaml",
        format!("{scripts}\nlinks: {{ out: {{ folder: {{ path: out }} }} }}\ndestinations:\n{destinations}"),
    )?)
}

fn microseconds(config: &Config, sample: &str) -> Result<f64, Box<dyn Error>> {
    let (text, world) = (sample.replace('\n', "\r"), Rc::new(Offline::default()));
    let (start, mut count) = (Instant::now(), 0);
    while start.elapsed() < RUN_FOR {
        let run = Run::new(Arrival::now("feed", ""), world.clone());
        for addressed in config
            .rules
            .apply(Body::stored("", text.as_bytes(), "UTF-8"), &run, Scope::default())?
            .destinations
        {
            black_box(addressed.copies?);
        }
        count += 1;
    }
    Ok(start.elapsed().as_secs_f64() * 1e6 / f64::from(count))
}

fn main() -> Result<(), Box<dyn Error>> {
    let step = |code: String| serde_json::json!([{ "script": { "code": code } }]).to_string();
    let by_rules = microseconds(&config("", [RULES.trim().to_owned()].into_iter())?, SAMPLE)?;
    let by_script = microseconds(&config("", [step(SCRIPT.to_owned())].into_iter())?, SAMPLE)?;
    println!(
        "A ten-line script: {by_script:.1} µs a message, {:.1} times the equal rules",
        by_script / by_rules
    );

    let first = SAMPLE.split("\nMSH").next().map(|lines| format!("{lines}\n")).unwrap_or_default();
    let mirth = serde_json::json!([{ "script": { "mirth": { "channel": "ADT", "transformer": MIRTH_TRANSFORMER } } }]);
    let by_rules = microseconds(&config("", [MIRTH_RULES.trim().to_owned()].into_iter())?, &first)?;
    let by_mirth = microseconds(&config("", [mirth.to_string()].into_iter())?, &first)?;
    println!(
        "A 15-line transformer of Mirth's: {by_mirth:.1} µs a message, {:.1} times the equal rules",
        by_mirth / by_rules
    );
    if by_mirth > MIRTH_LIMIT_MICROSECONDS {
        return Err(format!("that is more than {MIRTH_LIMIT_MICROSECONDS} µs").into());
    }

    let library = tempfile::NamedTempFile::new()?;
    std::fs::write(
        &library,
        String::from_iter((0..300).map(|n| format!("function f{n}(text) {{ return text + {n}; }}\n"))),
    )?;
    let scripts = serde_json::json!({ "library": library.path() });
    let many = config(
        &format!("scripts: {scripts}"),
        (0..300).map(|n| step(format!("{SCRIPT} msg.set('MSH-8', f{n}(mrn));"))),
    )?;
    let each = microseconds(&many, SAMPLE)? / 300.0;
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or_default().trim();
    println!(
        "300 scripted destinations with a library of 300 functions: {each:.1} µs a copy, {peak} at the most"
    );
    Ok(())
}
