//! Parsing a message and reading three fields, beside the `hl7-parser` crate.

use std::hint::black_box;
use std::time::Instant;

use heptad_hl7::Path;

use crate::report::Report;
use crate::workload::Workload;

const COUNT: usize = 50_000;

pub fn measure(workload: &Workload, report: &mut Report) {
    let texts: Vec<String> =
        workload.messages("W", COUNT).map(|message| message.text().into_owned()).collect();
    let names = ["MSH-10", "PID-3.1", "PID-5.1"];
    let paths: [Path; 3] = names.map(|name| name.parse().unwrap());
    let queries = names.map(|name| hl7_parser::query::LocationQuery::parse(&name.replace('-', ".")).unwrap());

    let (ours, our_bytes) = rate(&texts, |text| {
        let message = heptad_hl7::Message::parse(text).unwrap();
        paths.iter().map(|path| message.get(path).len()).sum()
    });
    let (theirs, their_bytes) = rate(&texts, |text| {
        let message = hl7_parser::parse_message(text.trim_end()).unwrap();
        queries
            .iter()
            .filter_map(|query| message.query(query.clone()))
            .map(|found| found.raw_value().len())
            .sum()
    });
    assert_eq!(our_bytes, their_bytes);
    report.add_rate("Parse and read three fields", ours, theirs, 2.0);
}

/// Messages a second, and how many bytes were read.
fn rate(texts: &[String], read: impl Fn(&str) -> usize) -> (f64, usize) {
    let began = Instant::now();
    let bytes = texts.iter().map(|text| read(black_box(text))).sum();
    (texts.len() as f64 / began.elapsed().as_secs_f64(), bytes)
}
