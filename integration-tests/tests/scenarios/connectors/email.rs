use heptad_integration_tests::{Engine, Message, Service, Smtp, eventually_eq};
use serde_json::json;

use super::{assert_has, crash_at, states_are, tested, to_link};

#[tokio::test]
async fn each_copy_is_a_mail_and_only_its_own_refusal_parks_it() {
    let mut server = Smtp::start().await;
    let site = |address, password: &str| {
        let alerts = format!(
            "server: '{address}', security: plain, user: heptad, password: {password}, from: heptad@example.org"
        );
        to_link(
            "email: { to: '{MSH-5}@example.org', subject: 'Result {OBR-4.2}', body: 'For {PID-3.1}', attachment: '{MSH-10}.hl7', timeout: 3s }",
        ) + &format!("\nalerts: {{ email: {{ {alerts}, to: oncall@example.org }} }}")
    };
    let engine = Engine::new(&site(server.address, "right")).await;
    let first = Message::oru("A", "P1").replacing("Electrolytes", "Sél\\X0D0A\\Bcc: thief@example.org");
    let others = [
        Message::oru("B", "P2").replacing("HEPTAD", "nobody"),
        Message::oru("C", "P3").replacing("HEPTAD", "a@b.org, c"),
    ];
    engine.drop_messages("in/a.hl7", std::slice::from_ref(&first));
    crash_at(&engine, Service::Scheduler, &["scheduler.sent"]).await;
    engine.drop_messages("in/b.hl7", &others);
    states_are(&engine, &["delivered", "parked", "parked"]).await;

    let mails = server.mails();
    assert_eq!((mails.len(), &mails[0]), (2, &mails[1]), "the repeat has the same Message-ID");
    assert_eq!(
        (&mails[0]["to"], &mails[0]["files"]),
        (&json!(["HEPTAD@example.org"]), &json!({ "A.hl7": first.text() }))
    );
    assert_eq!(mails[0]["subject"], "Result Sél  Bcc: thief@example.org");
    assert_has(mails[0]["body"].as_str().unwrap(), &["For P1"]);

    std::fs::write(server.path(".full"), "").unwrap();
    engine.drop_messages("in/c.hl7", &[Message::oru("D", "P4")]);
    engine.wait_for_problem("452").await;
    server.freeze();
    engine.wait_for_problem("no answer within").await;
    server.stop().await;
    engine.wait_for_problem("cannot send").await;
    engine.configure(&site(server.address, "wrong"));
    server.start().await;
    engine.wait_for_problem("535").await;
    assert_has(&tested(&engine, "links", "out").await, &["login:"]);
    std::fs::remove_file(server.path(".full")).unwrap();
    engine.configure(&site(server.address, "right"));
    eventually_eq("the mails", 3, async || server.mails().len()).await;
    assert_eq!(tested(&engine, "links", "out").await, "ok");
}
