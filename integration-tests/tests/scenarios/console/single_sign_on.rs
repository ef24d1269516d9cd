use heptad_integration_tests::{Browser, IdentityProvider, Message};

use super::with_console;

#[tokio::test]
async fn groups_give_roles_and_feeds_and_the_audit_trail_names_the_person() {
    let accounts: [(_, &[_]); 2] = [("lab-reader", &["staff", "laboratory"]), ("visitor", &["canteen"])];
    let provider = IdentityProvider::start(&accounts).await;
    let engine = with_console(&format!(
        "sources: {{ lab: {{ folder: {{ path: lab, poll: 50ms }} }}, adt: {{ folder: {{ path: adt, poll: 50ms }} }} }}
access:
  oidc:
    issuer: {}
    client_id: heptad
    client_secret: anything
    roles: {{ staff: viewer, laboratory: {{ role: reader, feeds: [lab] }} }}",
        provider.issuer
    ))
    .await;
    engine.drop_messages("lab/a.hl7", &[Message::oru("RESULT", "P1")]);
    engine.drop_messages("adt/a.hl7", &[Message::adt("ADMISSION", "P1")]);
    engine.wait_for_count("heptad_journal", 2).await;

    let (browser, web) = (Browser::start().await, engine.web().await);
    let sign_in = async |account| {
        browser.open(&format!("{}/messages", web.url)).await;
        browser.click("Use single sign-on").await;
        browser.click(account).await;
    };
    sign_in("visitor").await;
    browser.sees("visitor is in no group that has a role here").await;
    sign_in("lab-reader").await;
    browser.sees("RESULT").await;
    assert_eq!(browser.evaluate("document.body.innerText.includes('ADMISSION')").await.unwrap(), false);
    browser.quit().await;

    let trail = engine.run(&["audit"]).await;
    assert!(trail.lines().any(|line| line.contains("lab-reader") && line.contains("searched")), "{trail}");
    assert!(trail.lines().any(|line| line.contains("visitor") && line.contains("signed in")), "{trail}");
    // An answer that this browser did not ask for signs nobody in.
    assert_eq!(web.get("/sign-in/sso/done?code=1&state=2").await.status, 401);
}
