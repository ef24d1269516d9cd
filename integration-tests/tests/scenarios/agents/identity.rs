//! Promise 9: nothing joins, erases or files under a patient on evidence that could fit another.

use super::*;

const ADA: &str = "QUILL^ADA||19700101|F";
const BEN: &str = "STONE^BEN||19851224|M";

/// A result whose value is also its control id and its order.
fn result_of(value: u32, identifiers: &str, person: &str) -> Message {
    let value = value.to_string();
    result(&value, "P", &value, &value, "F")
        .replacing("P^^^EXAMPLE^MR||TEST^PATIENT||19700101|F", &format!("{identifiers}||{person}"))
}

impl Clinic {
    async fn doubts(&self) -> Vec<String> {
        let listed = self.json(&["records", "doubts"]).await;
        listed["doubts"]
            .as_array()
            .unwrap()
            .iter()
            .map(|doubt| doubt["id"].as_str().unwrap().into())
            .collect()
    }
}

#[tokio::test]
async fn placeholders_and_shared_numbers_join_nobody() {
    let clinic = Clinic::start(&format!("{FROM_TABLES}\npatients: {{ placeholders: [TRAUMA] }}")).await;
    let shared = "~999-99-9999^^^SSA^SS~trauma^^^ER~55^^^FAMILY";
    clinic
        .feed(&[
            result_of(1, &format!("7^^^NORTH^MR{shared}"), ADA),
            result_of(2, &format!("7^^^SOUTH^MR{shared}"), BEN),
            result_of(3, "7^^^LAB&2.999.1&ISO^MR", ADA),
            result_of(4, "7^^^LAB&2.999.2&ISO^MR", BEN),
            result_of(5, "7^^^&2.999.1&ISO^MR", ADA),
        ])
        .await;
    assert_eq!(clinic.sync().await, "5 added");
    assert_eq!(clinic.chart("7^^^NORTH", VALUE).await, ["1"]);
    assert_eq!(clinic.chart("7^^^SOUTH", VALUE).await, ["2"]);
    assert_eq!(clinic.chart("7^^^&2.999.1", VALUE).await, ["3", "5"]);
    assert_eq!(clinic.chart("7^^^&2.999.2", VALUE).await, ["4"]);
}

#[tokio::test]
async fn a_doubt_shows_and_is_filed_only_once_it_is_settled() {
    let clinic = Clinic::start(FROM_TABLES).await;
    let slip = ADA.replace("19700101", "19700110");
    let messages = [result_of(1, "7^^^N", ADA), result_of(2, "7^^^N", &slip), result_of(3, "7^^^N", BEN)];
    clinic.feed(&messages).await;
    clinic.try_run(&["jobs", "run", "sync"]).await;
    assert_eq!(clinic.chart("7", VALUE).await, ["1"]);
    assert!(clinic.try_run(&["status"]).await.stdout.contains("heptad records doubts"));

    let record =
        clinic.json(&["records", "list"]).await["records"][0]["record"]["id"].as_str().unwrap().to_owned();
    let listed = clinic.json(&["records", "doubts"]).await;
    for doubt in listed["doubts"].as_array().unwrap() {
        let answer: &[&str] =
            if doubt.to_string().contains("STONE") { &["--apart"] } else { &["--same-as", &record] };
        clinic.run(&[&["records", "settle", doubt["id"].as_str().unwrap()], answer].concat()).await;
    }
    assert_eq!(clinic.sync().await, "2 added");
    assert_eq!(clinic.chart(&record, VALUE).await, ["1", "2"]);
    assert_eq!(clinic.doubts().await, [""; 0]);
    assert!(!clinic.logs().contains("STONE"));
}

#[tokio::test]
async fn a_number_that_is_detached_takes_its_results_along() {
    let clinic = Clinic::start(FROM_TABLES).await;
    clinic.feed(&[result_of(1, "7^^^N^MR~8^^^S^MR", ADA), result_of(2, "8^^^S^MR", ADA)]).await;
    assert_eq!(clinic.sync().await, "2 added");
    assert_eq!(clinic.chart("8", VALUE).await, ["1", "2"]);

    clinic.run(&["records", "detach", "8^^^S"]).await;
    clinic.sync().await;
    assert_eq!(clinic.chart("7", VALUE).await, ["1"]);
    assert_eq!(clinic.chart("8", VALUE).await, ["2"]);
}

#[tokio::test]
async fn each_mrg_goes_with_its_own_pid() {
    let clinic = Clinic::start(FROM_TABLES).await;
    let people = [(1, ADA), (2, ADA), (3, BEN), (4, BEN)];
    clinic.feed(&people.map(|(number, person)| result_of(number, &format!("{number}^^^N"), person))).await;
    let merge = Message::new(&format!(
        "MSH|^~\\&|REG|N|||20260106||ADT^A40|M|P|2.5
         PID|1||1^^^N||{ADA}
         MRG|2^^^N
         PID|2||3^^^N||{BEN}
         MRG|4^^^N"
    ));
    let change = Message::new(&format!(
        "MSH|^~\\&|REG|N|||20260107||ADT^A47|C|P|2.5
         PID|1||5^^^N||{BEN}
         MRG|3^^^N"
    ));
    clinic.feed(&[merge, change]).await;
    assert_eq!(clinic.sync().await, "4 added");
    assert_eq!(clinic.chart("1", VALUE).await, ["1", "2"]);
    assert_eq!(clinic.chart("5", VALUE).await, ["3", "4"]);
}

#[tokio::test]
async fn an_erase_that_fits_two_people_refuses_and_lists_them() {
    let clinic = Clinic::start(FROM_TABLES).await;
    let from =
        |facility: &str, value, person| result_of(value, "4711", person).replacing("|EXAMPLE|", facility);
    clinic.feed(&[from("|NORTH|", 1, ADA), from("|SOUTH|", 2, BEN), from("|NORTH|", 3, BEN)]).await;

    let refusal = clinic.refused(&["messages", "erase", "4711", "--yes"]).await;
    assert!(refusal.contains("NORTH") && refusal.contains("SOUTH"), "{refusal}");
    let refusal = clinic.refused(&["messages", "erase", "4711^^^NORTH", "--yes"]).await;
    assert!(refusal.contains("QUILL") && refusal.contains("STONE"), "{refusal}");
    clinic.run(&["messages", "erase", "4711^^^NORTH", "--born", "1970-01-01", "--yes"]).await;
    assert_eq!(clinic.sql("select MsgControl from HL7_HL7Data order by 1").await, ["2", "3"]);
    let found = clinic.json(&["messages", "4711^^^SOUTH"]).await;
    assert_eq!(found["receipts"].as_array().unwrap().len(), 1);
}
