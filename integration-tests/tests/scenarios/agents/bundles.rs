//! `heptad fhir`, checked by a library that shares no code with the engine.

use std::fs;
use std::path::{Path, PathBuf};

use heptad_integration_tests::{Output, Site};
use tokio::process::Command;

const SAMPLES: &str = include_str!("../../../../crates/fhir/src/tests/messages.hl7");

async fn validate(site: &Site, bundles: &str) {
    site.write("bundles.ndjson", bundles);
    let mut check = Command::new(super::built("../python-tests/bin/python"));
    check.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/validate_fhir.py")).arg(site.path("bundles.ndjson"));
    let output = Output::of(&mut check).await;
    assert!(output.success, "{}", output.stderr);
}

#[tokio::test]
async fn each_message_gives_a_valid_bundle_without_any_configuration() {
    let site = Site::empty();
    site.write("clean.hl7", SAMPLES);
    site.write("windows.hl7", format!("\u{FEFF}{}", SAMPLES.replace('\n', "\r\n\r\n")));

    let bundles = site.run(&["fhir", "clean.hl7"]).await;
    assert_eq!(bundles.lines().count(), SAMPLES.matches("MSH|").count());
    assert_eq!(site.run(&["fhir", "windows.hl7"]).await, bundles);
    validate(&site, &bundles).await;

    let listed = site.run(&["fhir", "--unmapped", "clean.hl7"]).await;
    assert!(
        listed.contains("ZPI-2") && !listed.contains("PID-5") && !listed.contains("mornings"),
        "{listed}"
    );
    assert_eq!(site.json(&["fhir", "--unmapped", "clean.hl7"]).await["unmapped"]["ZPI-2"]["count"], 1);
}

#[tokio::test]
async fn the_configuration_names_uris_and_placeholders() {
    let site = Site::new(
        "fhir: { authorities: { NORTH: 'https://example.org/mrn' } }\npatients: { placeholders: ['7002'] }",
    );
    site.write("messages.hl7", SAMPLES);
    let bundles = site.run(&["fhir", "messages.hl7"]).await;
    assert!(bundles.contains("Patient?identifier=https://example.org/mrn|7001"));
    assert!(!bundles.contains("replaced-by"));
}

#[tokio::test]
async fn a_message_that_gives_no_bundle_is_named_and_the_others_are_printed() {
    let site = Site::empty();
    let part = "MSH|^~\\&|LAB|NORTH|||||ORU^R01|1\rDSC|X1\r";
    site.write("messages.hl7", format!("{part}{}", SAMPLES.replace('\n', "\r")));
    site.write("empty.hl7", "");
    let output = site.try_run(&["fhir", "empty.hl7", "messages.hl7"]).await;
    assert!(output.stderr.contains("empty.hl7 holds no message"), "{}", output.stderr);
    assert!(!output.success && output.stderr.contains("message 1: it is one part"), "{}", output.stderr);
    assert_eq!(output.stdout.lines().count(), SAMPLES.matches("MSH|").count());
}

#[tokio::test]
#[ignore = "it needs HL7_CORPUS; `make test` runs it when that is set"]
async fn every_message_of_the_corpus_gives_a_valid_bundle() {
    let corpus = PathBuf::from(std::env::var_os("HL7_CORPUS").expect("HL7_CORPUS names the corpus"));
    let inside =
        |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let files = inside(&corpus).flat_map(|project| inside(&project));
    let files = Vec::from_iter(files.filter(|path| path.extension() == Some("hl7".as_ref())));
    let messages =
        files.iter().flat_map(|file| heptad_hl7::split(&fs::read(file).unwrap(), Default::default()));
    let readable = messages.filter_map(|piece| match piece {
        heptad_hl7::Piece::Message(raw) => Some(raw),
        _ => None,
    });

    // A little at a time, since a debug build and the library are slow. Some files are invalid on purpose.
    let (site, mut converted) = (Site::empty(), 0);
    for files in files.chunks(40) {
        let output = Output::of(site.command(&["fhir"]).args(files)).await;
        for bundles in Vec::from_iter(output.stdout.lines()).chunks(100) {
            validate(&site, &bundles.join("\n")).await;
            converted += bundles.len();
        }
    }
    assert_eq!(converted, readable.count());
}
