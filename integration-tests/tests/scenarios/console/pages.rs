use heptad_integration_tests::{Message, Reply, Service, control_ids, eventually};

use super::{Clinic, UNREADABLE, refused};

#[tokio::test]
async fn a_message_is_found_and_shown_as_text_with_its_versions_and_changes() {
    let clinic = Clinic::open(&[]).await;
    let (engine, admin) = (&clinic.engine, clinic.admin().await);
    admin.get("/messages").await.shows(&["No messages yet"]);
    let first = Message::oru("R1", "P1").replacing("TEST^PATIENT", "=SUM(A1)^<script>");
    engine
        .drop_messages("in/a.hl7", &[first.clone(), first.replacing("139", "141"), Message::adt("A1", "P2")]);
    clinic.receipt("A1", "delivered").await;

    for query in
        ["q=p1", "q=r1", "type=ORU&state=delivered", "field=OBX-5%3D141", "source=lab&destination=chart&q=P1"]
    {
        let found = admin.get(&format!("/messages?{query}")).await;
        assert!(!found.shows(&["&lt;script&gt;"]).text.contains(">A1<"), "{query}");
    }
    admin.get("/messages?until=2001-01-01T00:00").await.shows(&["Nothing found"]);
    admin.get("/messages?from=soon").await.shows(&["is not a time"]);
    admin.get("/messages.csv?q=P1").await.shows(&["patient_name", "\"'=SUM(A1)"]);

    let id = engine.sql("SELECT MessageID::text FROM HL7_HL7Data WHERE MsgControl = 'R1'").await.remove(0);
    let page = admin.get(&format!("/messages/{id}")).await;
    page.shows(&[
        "OBX[2]-5[2]",
        "Observation Value",
        "Salt &amp; water",
        "<del>139</del>",
        "<ins>EMR</ins>",
        "MSA|AA|R1",
    ]);
    assert!(!page.text.contains("<script>"));
    assert_eq!(
        admin.get(&format!("/messages/{id}/download")).await.text,
        first.replacing("139", "141").text()
    );
    assert_eq!(engine.json(&["audit", "--action", "exported"]).await.as_array().unwrap().len(), 2);

    let debug = Message::adt("T", "P3").replacing("|P|", "|D|");
    admin.post("/tester", &[("text", &debug.text())]).await.shows(&[
        "no destination matches",
        "MSH-11",
        "fails",
    ]);
    admin.post("/tester", &[("text", "hello")]).await.shows(&["role=\"alert\"", ">hello</textarea>"]);
    admin.get(&format!("/tester?message={id}")).await.shows(&["chart, archive", "<ins>EMR</ins>"]);
}

#[tokio::test]
async fn problems_are_grouped_by_cause_and_mended_in_bulk() {
    let clinic = Clinic::open(&[]).await;
    let (Clinic { engine, emr, .. }, admin) = (&clinic, clinic.admin().await);
    engine
        .drop_messages("in/a.hl7", &[refused("N1", "P1"), refused("N2", "P2"), Message::adt("LATER", "P1")]);
    engine.write("in/b.hl7", UNREADABLE);
    engine.write("in/c.hl7", UNREADABLE);
    engine.wait_for_count("heptad_journal WHERE state IN ('parked', 'rejected', 'delivered')", 5).await;
    admin.get("/problems").await.shows(&["Not delivered", "Could not be read", "Retry all 2"]);
    let groups = engine.json(&["problems"]).await["groups"].take();
    let key_of = |kind: &str| {
        let group = groups.as_array().unwrap().iter().find(|group| group["kind"] == kind).unwrap();
        assert_eq!(group["count"], 2);
        group["key"].as_str().unwrap()
    };

    emr.script(|_| Reply::Ack("AA"));
    let retry = [("key", key_of("undelivered")), ("until", "9000000000000000"), ("anyway", "true")];
    admin.post("/problems/retry", &retry[..2]).await.shows(&["1 message would arrive after later"]);
    assert_eq!(admin.post("/problems/retry", &retry).await.location(), "/problems");
    assert_eq!(admin.post("/problems/retry", &retry).await.status, 404, "a second click sends nothing");
    assert_eq!(control_ids(&emr.wait_for(5).await), ["N1", "N2", "LATER", "N1", "N2"]);

    let rejected = engine.sql("SELECT id::text FROM heptad_journal WHERE state = 'rejected'").await.remove(0);
    let edit = format!("/messages/{rejected}/edit");
    admin
        .post(&edit, &[("text", "MSH|worse"), ("send", "true")])
        .await
        .shows(&["cannot be read", "MSH|worse"]);
    engine.drop_messages("mended.hl7", &[Message::adt("MENDED", "P5")]);
    engine.run(&["messages", "edit", &rejected, "mended.hl7"]).await;
    assert_eq!(emr.wait_for(6).await[5].control_id(), "MENDED");
    assert!(engine.refused(&["problems", "retry", key_of("rejected")]).await.contains("heptad problems"));
    engine.drained().await;
    assert_eq!(
        engine.json(&["problems", "discard", key_of("rejected"), "--reason", "junk"]).await["discarded"],
        1
    );
    admin.get("/problems").await.shows(&["Nothing needs you"]);
    assert_eq!(engine.files("out").len(), 4, "the archive got nothing twice");
}

#[tokio::test]
async fn an_operator_steers_queues_and_a_stopped_service_costs_only_its_part() {
    let clinic = Clinic::open(&[]).await;
    let (Clinic { engine, emr, .. }, admin) = (&clinic, clinic.admin().await);
    let steer = async |queue, action| {
        let answer =
            admin.post("/queues/steer", &[("link", "emr"), ("queue", queue), ("action", action)]).await;
        assert_eq!(answer.location(), "/queues");
    };
    let shown = async |path: &str, text: &str| {
        eventually(text, async || {
            Some(admin.get(path).await).filter(|page| page.text.contains(text)).ok_or(path)
        })
        .await
    };
    steer("", "pause").await;
    shown("/queues", ">paused<").await;
    engine.drop_messages("in/a.hl7", &Message::series("Q", 2));
    shown("/queues", ">Skip<").await;
    steer("DEFAULT", "skip").await;
    clinic.receipt("Q-1", "parked").await;
    steer("", "resume").await;
    assert_eq!(control_ids(&emr.wait_for(1).await), ["Q-2"]);
    admin.post("/queues/priority", &[("link", "emr"), ("name", "DEFAULT"), ("priority", "90")]).await;
    shown("/queues", "value=\"90\"").await.shows(&["Back to 50"]);

    engine.replica(Service::Scheduler).kill().await;
    shown("/queues", "the scheduler is not running").await.shows(&["lab"]);
    admin.get("/messages?q=Q-2").await.shows(&["TEST, PATIENT"]);
    engine.replica(Service::Store).kill().await;
    shown("/messages", "the store is not running").await;
    shown("/", "The store service is down").await.shows(&["lab", "running"]);
}

#[tokio::test]
async fn a_huge_message_makes_a_small_page() {
    let clinic = Clinic::open(&[]).await;
    let notes = vec!["NTE|1||note"; 3000].join("\r");
    let huge =
        Message::oru("HUGE", "P1").with(&format!("OBX|3|ED|PDF||{}", "A".repeat(3 << 20))).with(&notes);
    clinic.engine.drop_messages("in/a.hl7", &[huge]);
    let (id, admin) = (clinic.receipt("HUGE", "delivered").await, clinic.admin().await);

    let page = admin.get(&format!("/messages/{id}")).await;
    assert!(page.shows(&["more bytes", "of 3,006", "too large to compare"]).text.len() < 300_000);
    admin.get(&format!("/messages/{id}?skip=3000")).await.shows(&["NTE[3000]-3"]);
    admin.get(&format!("/messages/{id}/edit")).await.shows(&["heptad messages edit"]);
}

#[tokio::test]
async fn a_run_of_an_agent_leads_to_a_record_and_its_versions() {
    let clinic = Clinic::open(&[
        "agents: { sync: { enrol: { schema: HL7 }, handlers: [{ labs: { schema: HL7 } }] } }",
    ])
    .await;
    let (engine, admin) = (&clinic.engine, clinic.admin().await);
    for (control_id, sodium) in [("R1", "139"), ("R2", "141")] {
        engine.drop_messages("in/a.hl7", &[Message::oru(control_id, "P1").replacing("139", sodium)]);
        clinic.receipt(control_id, "delivered").await;
        engine.run(&["jobs", "run", "sync"]).await;
    }
    assert_eq!(
        admin.post("/agents/order", &[("name", "sync"), ("action", "pause")]).await.location(),
        "/agents"
    );

    admin.get("/agents").await.shows(&["sync", "succeeded", ">paused<"]);
    admin.get("/agents/runs?name=sync").await.shows(&["succeeded"]);
    admin.get("/records?q=P1").await.shows(&["TEST, PATIENT"]);
    admin.get("/records/P1").await.shows(&["Sodium", "2 versions", "139", "141"]);
    admin.get("/records/P1/bundle").await.shows(&["Bundle"]);
}
