//! What a FHIR server says of a Bundle.

use std::fmt;

use serde_json::Value;

const MAX_CHARACTERS: usize = 1000;

/// Why a Bundle does not count as delivered. The words are the server's, and may quote a patient's data.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    /// The answer's status or, where that is a success, the status of the first refused entry if it has one.
    pub status: u16,
    /// What the OperationOutcomes say, in one line. Never empty.
    pub reason: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Refusal {}

/// `Ok` if the server took every entry. `body` must be the whole answer, asked for as `application/fhir+json`.
pub fn judge(status: u16, body: &[u8]) -> Result<(), Refusal> {
    let body = body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(body).trim_ascii();
    let answer = serde_json::from_slice::<Value>(body);
    if !is_success(status) {
        let words = match &answer {
            Ok(answer) => refused_entries(answer).map(|(_, words)| words).chain(errors(answer)).collect(),
            Err(_) => Vec::new(),
        };
        let words = if words.is_empty() { String::from_utf8_lossy(body).into() } else { words.join("; ") };
        return Err(refusal(status, &format!("HTTP {status}: {words}")));
    }
    let answer = match answer {
        Ok(answer) => answer,
        Err(_) if body.is_empty() => return Ok(()),
        // Such as the sign-in page of a proxy.
        Err(_) => return Err(refusal(status, &format!("HTTP {status}, but the answer is not FHIR's JSON"))),
    };
    let (statuses, mut words): (Vec<_>, Vec<_>) = refused_entries(&answer).unzip();
    words.extend(errors(&answer));
    if words.is_empty() {
        return Ok(());
    }
    let first = statuses.into_iter().flatten().find(|status| !is_success(*status));
    Err(refusal(first.unwrap_or(status), &format!("HTTP {status}, but {}", words.join("; "))))
}

fn is_success(status: u16) -> bool {
    (200..300).contains(&status)
}

fn refusal(status: u16, words: &str) -> Refusal {
    let words = words.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line = Vec::from_iter(words.take(MAX_CHARACTERS)).join(" ");
    Refusal { status, reason: line.trim_end_matches(':').chars().take(MAX_CHARACTERS).collect() }
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// The status of each, if it can be read, and what is said of it.
fn refused_entries(answer: &Value) -> impl Iterator<Item = (Option<u16>, String)> {
    items(&answer["entry"]).zip(1..).filter_map(|(entry, number)| {
        let response = &entry["response"];
        let stated = match &response["status"] {
            Value::Null => String::new(),
            Value::String(text) => text.trim().to_owned(),
            other => other.to_string(),
        };
        let status = stated.get(..3).and_then(|digits| digits.parse().ok());
        let errors = Vec::from_iter(errors(&response["outcome"]).chain(errors(&entry["resource"])));
        let words = format!("entry {number} was refused: {stated} {}", errors.join("; "));
        (status.is_some_and(|status| !is_success(status)) || !errors.is_empty())
            .then(|| (status, words.trim_end().to_owned()))
    })
}

/// The issues of an OperationOutcome that are worse than warnings.
fn errors(outcome: &Value) -> impl Iterator<Item = String> {
    let is_error = |issue: &&Value| matches!(issue["severity"].as_str(), Some("error" | "fatal"));
    items(&outcome["issue"]).filter(is_error).map(|issue| {
        let said = [&issue["details"]["text"], &issue["diagnostics"]].into_iter().filter_map(Value::as_str);
        let mut said = Vec::from_iter(said);
        said.dedup();
        if said.is_empty() {
            let coded = issue["details"]["coding"][0]["display"].as_str().or(issue["code"].as_str());
            said.push(coded.unwrap_or("an error"));
        }
        match issue["expression"][0].as_str().or(issue["location"][0].as_str()) {
            Some(place) => format!("{} (at {place})", said.join(": ")),
            None => said.join(": "),
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn outcome(severity: &str) -> Value {
        json!({"resourceType": "OperationOutcome", "issue": [
            {"severity": severity, "code": "invalid", "diagnostics": "No such\ncode", "expression": ["Patient.gender"]}
        ]})
    }

    fn judged(status: u16, body: &Value) -> Result<(), (u16, String)> {
        judge(status, body.to_string().as_bytes()).map_err(|refusal| (refusal.status, refusal.reason))
    }

    #[test]
    fn a_success_with_no_more_than_warnings_is_a_delivery() {
        let entry = json!({"response": {"status": "201 Created", "outcome": outcome("warning")}});
        assert_eq!(judged(200, &json!({"resourceType": "Bundle", "entry": [entry]})), Ok(()));
        assert_eq!(judge(204, b""), Ok(()));
    }

    #[test]
    fn an_outcome_gives_the_reason() {
        let words = "No such code (at Patient.gender)";
        assert_eq!(judged(422, &outcome("error")), Err((422, format!("HTTP 422: {words}"))));
        assert_eq!(judged(200, &outcome("fatal")), Err((200, format!("HTTP 200, but {words}"))));
    }

    #[test]
    fn a_refused_entry_in_a_success_is_no_delivery() {
        let answer = json!({"entry": [
            {"response": {"status": "200 OK"}},
            {"response": {"status": "412 Precondition Failed", "outcome": outcome("error")}},
            {"response": {"status": 500}},
        ]});
        let reason = "HTTP 200, but entry 2 was refused: 412 Precondition Failed No such code (at Patient.gender); \
                      entry 3 was refused: 500";
        assert_eq!(judged(200, &answer), Err((412, reason.to_owned())));
    }

    #[test]
    fn an_answer_that_is_not_fhir_is_no_delivery() {
        assert!(judge(200, b"<html>Sign in</html>").unwrap_err().reason.contains("not FHIR's JSON"));
        assert!(judge(200, br#"{"entry": [{"response""#).is_err());
        assert_eq!(judge(503, b"").unwrap_err().reason, "HTTP 503");
        assert_eq!(judge(502, "é".repeat(5000).as_bytes()).unwrap_err().reason.chars().count(), 1000);
    }
}
