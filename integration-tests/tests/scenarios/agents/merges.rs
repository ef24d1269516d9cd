use super::*;

fn merge(control_id: &str, prior: &str, survivor: &str) -> Message {
    Message::adt(control_id, survivor)
        .replacing("ADT^A01", "ADT^A40")
        .with(&format!("MRG|{prior}^^^EXAMPLE^MR"))
}

#[tokio::test]
async fn a_merge_brings_records_together_and_undoing_it_gives_each_its_own_again() {
    let clinic = Clinic::start(&format!("{FROM_TABLES}\n  second: {{ enrol: {{}} }}")).await;
    clinic.feed(&[result("1", "OLD", "F1", "131", "F"), result("2", "NEW", "F2", "132", "F")]).await;
    assert_eq!(clinic.sync().await, "2 added");

    // The laboratory corrects the old result under the new number, and a straggler still has the old one.
    clinic
        .feed(&[
            merge("3", "OLD", "NEW"),
            result("4", "NEW", "F1", "121", "C"),
            result("5", "OLD", "F3", "133", "F"),
        ])
        .await;
    assert_eq!(clinic.sync().await, "1 added, 1 updated");
    for record in ["OLD", "NEW"] {
        assert_eq!(clinic.chart(record, VALUE).await, ["121", "132", "133"]);
    }
    assert_eq!(clinic.json(&["records", "list"]).await["records"].as_array().unwrap().len(), 1);
    clinic.validate(&["OLD"]).await;

    assert!(clinic.refused(&["records", "unmerge", "NEW"]).await.contains("merged away"));
    clinic.run(&["records", "unmerge", "OLD"]).await;
    assert_eq!(clinic.sync().await, "1 added");
    // An agent that reads the merge for the first time does not repeat it.
    assert_eq!(clinic.json(&["jobs", "run", "second"]).await["merged"], 0);
    assert_eq!(clinic.chart("OLD", VALUE).await, ["131", "133"]);
    assert_eq!(clinic.chart("NEW", VALUE).await, ["121", "132"]);
}

#[tokio::test]
async fn a_patient_who_was_unsubscribed_stays_so_through_a_merge() {
    let clinic = Clinic::start(FROM_TABLES).await;
    clinic.admit("OLD", "sync").await;
    clinic.run(&["records", "unsubscribe", "OLD", "sync"]).await;
    clinic.feed(&[merge("1", "OLD", "NEW"), result("2", "NEW", "F1", "131", "F")]).await;
    assert_eq!(clinic.sync().await, "");

    clinic.run(&["records", "unmerge", "OLD"]).await;
    assert_eq!(clinic.sync().await, "1 added");
    clinic.run(&["records", "merge", "OLD", "--into", "NEW"]).await;
    assert!(
        clinic.refused(&["records", "merge", "NEW", "--into", "OLD"]).await.contains("one record already")
    );
    assert!(clinic.run(&["records", "show", "NEW"]).await.contains("Unsubscribed from sync"));
}
