use heptad_integration_tests::{Browser, Message};
use serde_json::json;

use super::Clinic;

/// One pixel.
const GIF: &str = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7";
/// `<script>alert(1)</script>`
const PAGE: &str = "PHNjcmlwdD5hbGVydCgxKTwvc2NyaXB0Pg==";

#[tokio::test]
async fn a_message_shows_its_report_its_documents_and_its_findings() {
    let clinic = Clinic::open(&[]).await;
    let message = Message::oru("R", "P1")
        .replacing("|139|", "|high|")
        .with(&format!(
            "OBX|2|TX|IMP^Impression||{}The end of <b>it</b>.||||||F",
            "Clear lungs. ".repeat(200)
        ))
        .with(r"OBX|3|FT|IMP^Impression||Heart \T\ aorta\.br\are normal.||||||F")
        .with(&format!("OBX|4|ED|IMG^Image||^image^gif^Base64^{GIF}||||||F"))
        .with(&format!("OBX|5|ED|DOC^Letter||^application^pdf^Base64^{PAGE}||||||F"));
    clinic.engine.drop_messages("in/a.hl7", &[message]);
    let path = format!("/messages/{}", clinic.receipt("R", "delivered").await);

    let browser = Browser::start().await;
    browser.open(&format!("{}{path}", clinic.web.url)).await;
    browser.fill("credential", &clinic.engine.token("analyst").await).await;
    browser.click("Sign in").await;
    browser.sees(r"The end of <b>it</b>.\nHeart & aorta\nare normal.").await;
    let width = "document.querySelector('.document img').decode().then(() => document.querySelector('.document img').naturalWidth)";
    browser.evaluate("document.querySelector('.document img').scrollIntoView()").await.unwrap();
    assert_eq!(browser.evaluate(width).await.unwrap(), 1);
    browser.click("Validate").await;
    browser.sees("OBX-5 is not a number").await;
    browser.click("Show as FHIR").await;
    browser.sees("DiagnosticReport").await;
    assert_eq!(browser.errors().await, json!([]));
    browser.quit().await;

    let admin = clinic.admin().await;
    let disguised = admin.get(&format!("{path}/document?number=2")).await;
    assert_eq!(disguised.text, "<script>alert(1)</script>");
    assert_eq!(disguised.headers["content-type"], "application/octet-stream");
    assert!(disguised.headers["content-disposition"].to_str().unwrap().ends_with("-2.bin\""));
    assert_eq!(admin.get(&format!("{path}/document?number=3")).await.status, 404);
    assert!(clinic.engine.run(&["audit", "--actor", "analyst"]).await.contains("number=1"));
}
