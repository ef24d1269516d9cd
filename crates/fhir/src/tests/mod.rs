//! Messages in, and what a server then holds.

mod laws;
mod patients;
mod resending;
mod tables;

use heptad_hl7::Message;
use serde_json::{Value, json};

use crate::Settings;

/// One message of each kind, about one patient.
const SAMPLES: &str = include_str!("messages.hl7");
const ADA: &str = "PID|1||7001^^^NORTH^MR||Rivers^Ada||19750214|F";

fn samples() -> impl Iterator<Item = String> {
    SAMPLES.split("MSH|").skip(1).map(|rest| format!("MSH|{rest}"))
}

fn sample(kind: &str) -> String {
    samples().find(|text| text.contains(&format!("||{kind}"))).unwrap()
}

fn message(kind: &str, segments: &[&str]) -> String {
    format!("MSH|^~\\&|APP|NORTH|||20260301081500-0500||{kind}|C1|P|2.5.1\r{}\r", segments.join("\r"))
}

/// A segment with these fields, by number.
fn segment(name: &str, fields: &[(usize, &str)]) -> String {
    let mut all = vec![""; 60];
    all[0] = name;
    fields.iter().for_each(|(number, value)| all[*number] = value);
    all.join("|").trim_end_matches('|').to_owned()
}

fn settings(given: Value) -> Settings {
    serde_json::from_value(given).unwrap()
}

fn text_of(message: &str, settings: &Settings) -> String {
    crate::bundle(&Message::parse(message).unwrap(), settings).unwrap()
}

fn unmapped(message: &str) -> Vec<String> {
    let coverage = crate::coverage(&Message::parse(message).unwrap(), &Settings::default()).unwrap();
    coverage.unmapped.into_iter().map(|field| field.path).collect()
}

/// Carries out transactions as the specification says, but leaves references as they were sent.
#[derive(Default)]
struct Server {
    settings: Settings,
    resources: Vec<Value>,
}

impl Server {
    fn after(messages: &[&str]) -> Self {
        let mut server = Self::default();
        messages.iter().for_each(|message| server.take(message));
        server
    }

    fn take(&mut self, message: &str) {
        let bundle: Value = serde_json::from_str(&text_of(message, &self.settings)).unwrap();
        for entry in bundle["entry"].as_array().unwrap() {
            let (request, mut resource) = (&entry["request"], entry["resource"].clone());
            resource["url"] = entry["fullUrl"].clone();
            let condition = request["ifNoneExist"].as_str().or(request["url"].as_str()).unwrap();
            let wanted = condition.split_once("identifier=").map(|(_, token)| {
                percent_encoding::percent_decode_str(token).decode_utf8().unwrap().replace('\\', "")
            });
            let is_found = |held: &&mut Value| {
                let mut own = held["identifier"].as_array().into_iter().flatten();
                let token = |own: &Value| format!("{}|{}", words(&own["system"]), words(&own["value"]));
                held["resourceType"] == resource["resourceType"]
                    && wanted
                        .as_ref()
                        .map_or(held["id"] == resource["id"], |wanted| own.any(|own| token(own) == *wanted))
            };
            match &mut Vec::from_iter(self.resources.iter_mut().filter(is_found))[..] {
                [] => self.resources.push(resource),
                [held] if request["method"] == "PUT" => **held = resource,
                [_] => {}
                _ => panic!("{condition} finds several"),
            }
        }
    }

    /// What each resource of this type has at a JSON pointer. `-` stands for nothing.
    fn all(&self, kind: &str, pointer: &str) -> Vec<String> {
        let resources = self.resources.iter().filter(|resource| resource["resourceType"] == kind);
        resources.map(|resource| words(resource.pointer(pointer).unwrap_or(&json!("-")))).collect()
    }
}

fn words(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
