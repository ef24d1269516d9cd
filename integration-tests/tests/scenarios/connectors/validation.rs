use heptad_integration_tests::{Engine, Message, Receiver, Sender, Site, free_address};

use super::{assert_has, from_source, running, states_are};

#[tokio::test]
async fn a_source_warns_or_refuses_by_a_spec_or_the_standard() {
    let (emr, strict, lenient) = (Receiver::start().await, free_address(), free_address());
    let engine = Engine::new(&format!(
        "specs: {{ site: {{ file: site.yaml }} }}
sources:
  strict: {{ mllp: {{ listen: {strict} }}, validate: {{ spec: site, on_error: refuse }} }}
  lenient: {{ mllp: {{ listen: {lenient} }}, validate: {{}} }}
links: {{ emr: {{ mllp: {{ address: {} }} }} }}
destinations: {{ all: {{ link: emr }} }}",
        emr.address()
    ))
    .await;
    engine.write(
        "site.yaml",
        "fields: { PID-3.1: { pattern: '[0-9]+' }, PV1-2: { values: [O], severity: warning } }",
    );
    engine.start_all();

    let mut sender = Sender::connect(strict).await;
    let ack = sender.send(&Message::adt("A", "SECRET")).await;
    assert_eq!(ack.field("MSA", 1), "AE");
    assert!(ack.field("MSA", 3).starts_with("PID-3.1 ") && !ack.text().contains("SECRET"), "{ack:?}");
    assert_eq!(sender.send(&Message::adt("B", "7")).await.field("MSA", 1), "AA");
    Sender::send_all(lenient, &[Message::adt("C", "7").replacing("19700101", "1/1/70")]).await;
    states_are(&engine, &["rejected", "delivered", "delivered"]).await;

    for (control_id, warning) in
        [("B", "departs from spec `site`: PV1-2"), ("C", "departs from the standard: PID-7")]
    {
        let id = engine
            .sql(&format!("select id from heptad_journal where control_id = '{control_id}'"))
            .await
            .remove(0);
        assert_has(&engine.run(&["messages", "show", &id]).await, &[warning]);
    }
    let site = Site::new("sources: { lab: { validate: { spec: site } } }");
    assert_has(&site.refused(&["check"]).await, &["spec", "`site`"]);
}

#[tokio::test]
async fn the_step_deidentify_sends_what_the_command_writes() {
    let (emr, key) = (Receiver::start().await, "a key of some length");
    let plain = from_source("folder: { path: in, poll: 50ms }", &emr);
    let with_key = |key: &str| {
        plain.replace("link: emr", &format!("link: emr, transform: [{{ deidentify: {{ key: {key} }} }}]"))
    };
    let engine = running(&with_key(key)).await;
    let message = Message::adt("A", "100234").replacing("TEST^", "OKONKWO^");
    engine.write("a.hl7", &message.0);
    engine.run(&["deidentify", "a.hl7", "--into", "copies", "--key", key]).await;
    engine.drop_messages("in/a.hl7", &[message]);

    let sent = emr.wait_for(1).await.remove(0);
    assert!(["100234", "OKONKWO", "19700101"].iter().all(|real| !sent.text().contains(real)), "{sent:?}");
    assert_eq!(sent.0, std::fs::read(engine.path("copies/a.hl7")).unwrap());
    assert_has(&Site::new(&with_key("short")).refused(&["check"]).await, &["16 or more"]);
}
