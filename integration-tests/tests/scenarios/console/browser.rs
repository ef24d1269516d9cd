use heptad_integration_tests::{Browser, Message, control_ids};

use super::{Clinic, refused};

#[tokio::test]
async fn an_analyst_finds_a_parked_message_mends_it_and_sees_it_delivered() {
    let clinic = Clinic::open(&[]).await;
    let Clinic { engine, emr, web } = &clinic;
    let token = engine.token("analyst").await;
    let lost = refused("LOST", "P7").replacing("TEST^PATIENT", "SAMPLE^<img src=x>");
    engine.drop_messages("in/a.hl7", &[Message::oru("FINE", "P1"), lost]);
    let original = clinic.receipt("LOST", "parked").await;

    let browser = Browser::start().await;
    browser.open(&web.url).await;
    browser.fill("credential", &token).await;
    browser.click("Sign in").await;
    browser.sees("1 message parked on link emr").await;

    browser.press(&format!("/sample{}", Browser::ENTER)).await;
    browser.sees("SAMPLE, <img src=x>").await;
    browser.click_cell("LOST").await;
    browser.sees("MSA|AR|LOST").await;
    browser.sees("Assigned Patient Location").await;

    browser.click("Edit and resend").await;
    browser.sees("Already delivered to archive").await;
    let text = browser.evaluate("document.querySelector('textarea').value").await.unwrap();
    browser.fill("text", &text.as_str().unwrap().replace("NOWHERE", "WARD9")).await;
    browser.click("Preview").await;
    browser.sees("It goes to chart").await;
    browser.click("Send as a new message").await;
    browser.sees("Your edit was accepted").await;
    browser.sees("Delivered").await;
    browser.click("an earlier message").await;
    browser.sees("replaced by the edited message").await;
    assert_eq!(browser.errors().await, serde_json::json!([]));
    browser.quit().await;

    let received = emr.received();
    assert_eq!(control_ids(&received), ["FINE", "LOST", "LOST"]);
    assert_eq!(received[2], received[1].replacing("NOWHERE", "WARD9"));
    engine.drained().await;
    assert_eq!(engine.files("out").len(), 2, "the archive had the message already");
    assert_eq!(engine.sql("SELECT count(*) FROM HL7_HL7Data WHERE MsgControl = 'LOST'").await, ["2"]);

    let trail = engine.run(&["audit", "--actor", "analyst"]).await;
    for entry in ["signed in", "text=\"sample\"", "viewed", "edited", &format!("replaces=\"{original}\"")] {
        assert!(trail.contains(entry), "no {entry} in {trail}");
    }
}
