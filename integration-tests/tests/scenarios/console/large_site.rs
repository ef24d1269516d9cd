use heptad_integration_tests::Browser;
use serde_json::json;

use super::{visit, with_console};

#[tokio::test]
async fn trouble_comes_first_a_filter_follows_a_feed_and_a_telephone_can_resume() {
    let each = |entry: &str| {
        String::from_iter((10..25).map(|n| format!("\n  {}", entry.replace('#', &n.to_string()))))
    };
    let engine = with_console(&format!(
        "console: {{ name: TEST <north>, colour: orange }}\nsources:{}\nlinks:{}\ndestinations:{}",
        each("ward#: {}"),
        each("disk#: { folder: { path: out/# } }"),
        each("copy#: { sources: [ward#], link: disk# }"),
    ))
    .await;
    engine.run(&["links", "pause", "disk24"]).await;

    let browser = visit(&engine, &engine.secret(), "/").await;
    browser.sees("TEST <north>").await;
    browser.sees("Show 4 more, none in trouble").await;
    let cards =
        "[...document.querySelectorAll('.flow section:last-child h3')].slice(0, 2).map((it) => it.innerText)";
    assert_eq!(browser.evaluate(cards).await.unwrap(), json!(["disk24", "disk10"]));
    assert_eq!(browser.evaluate("document.title").await.unwrap(), "TEST <north>: Overview · Heptad");

    browser.fill("name", &format!("WARD24{}", Browser::ENTER)).await;
    browser.sees("Show everything").await;
    let cards = "[...document.querySelectorAll('.flow h3')].map((it) => it.innerText)";
    assert_eq!(browser.evaluate(cards).await.unwrap(), json!(["ward24", "copy24", "disk24"]));

    browser.click("Map").await;
    browser.sees("15 sources to 15 links").await;
    let boxes = "[...document.querySelectorAll('.map a.bad title')].map((it) => it.textContent)";
    assert_eq!(browser.evaluate(boxes).await.unwrap(), json!(["disk24, in trouble"]));
    browser.click("Overview").await;

    browser.set_width(390).await;
    browser.click("disk24").await;
    browser.sees("Incoming").await;
    let off_screen = "[...document.querySelectorAll('button')].filter((it) => it.getBoundingClientRect().right > 390).length";
    assert_eq!(browser.evaluate(off_screen).await.unwrap(), 0);
    browser.click("Resume").await;
    browser.sees("Resumed").await;
    assert_eq!(browser.errors().await, json!([]));
    browser.quit().await;
}
