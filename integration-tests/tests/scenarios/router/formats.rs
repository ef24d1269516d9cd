use heptad_integration_tests::{Engine, Service, eventually_eq};

const SITE: &str = "
    sources:
      roster: { folder: { path: in, pattern: 'Roster_*.csv', poll: 50ms, min_age: 0s }, format: csv, labels: { family_name: $.name } }
      orders: { folder: { path: in, poll: 50ms, min_age: 0s }, format: json, take: items }
    links:
      out: { folder: { path: out } }
      named: { folder: { path: named, name: '{source}/{vars.who}.json' } }
    destinations:
      icu: { match: { $.ward: ICU }, link: out }
      orders: { sources: orders, link: named, transform: [let: { who: '{$.who}' }] }";

#[tokio::test]
async fn other_formats_are_stored_routed_found_edited_replayed_and_erased() {
    let engine = Engine::new(SITE).await;
    engine.start_all();
    engine.write(
        "in/ROSTER_1.CSV",
        "\u{FEFF}Beds;;\r\nMRN;Name;Ward\r\n007;Ada;ICU\r\n008;Bo;ER\r\n1;2;3;4\r\n",
    );
    engine.write("in/a.json", r#"[{"who": "../x", "k": 4.10}, {"who": "../x", "z": "\u0000"}]"#);
    let states = "select format, state, patient_id from heptad_journal order by format, serial";
    engine
        .wait_for_rows(
            states,
            &[
                "csv|delivered|007",
                "csv|unmatched|008",
                "csv|rejected|NULL",
                "json|delivered|NULL",
                "json|delivered|NULL",
            ],
        )
        .await;
    let out =
        || Vec::from_iter(engine.files("out").iter().map(|file| std::fs::read_to_string(file).unwrap()));
    assert_eq!(out(), ["MRN,Name,Ward\r\n007,Ada,ICU\r\n"]);
    assert_eq!(engine.files("out")[0].extension().unwrap(), "csv");
    assert_eq!(engine.files("named/orders").len(), 2);
    assert_eq!(engine.sql("select json ->> 'k' from heptad_bodies where json ? 'k'").await, ["4.10"]);

    let bo = engine.sql("select receipt_id from heptad_bodies where json ->> 'Name' = 'Bo'").await.remove(0);
    for search in [
        &["messages", "--name", "bo"][..],
        &["messages", "--patient", "008"],
        &["messages", "--path", "$.ward=er"],
    ] {
        let found = engine.run(&[search, &["--json"]].concat()).await;
        assert!(found.contains(&bo) && !found.contains("Ada"), "{found}");
    }
    engine.write("fixed.csv", "MRN,Name,Ward\n008,Bo,ICU\n");
    engine.run(&["messages", "edit", &bo, "fixed.csv"]).await;
    eventually_eq("the edit", 2, async || out().len()).await;
    engine.run(&["replay", "--patient", "007"]).await;
    eventually_eq("the replay", 3, async || out().len()).await;
    assert_eq!(out()[1..], ["MRN,Name,Ward\r\n008,Bo,ICU\r\n", "MRN,Name,Ward\r\n007,Ada,ICU\r\n"]);

    engine.start(Service::Console);
    let page = engine.web().await.signed_in(&engine.secret()).await.get(&format!("/messages/{bo}")).await;
    page.shows(&["008,Bo,ER", "Matched no destination"]);
    engine.run(&["messages", "erase", "008", "--yes"]).await;
    assert_eq!(engine.sql("select json ->> 'Name' from heptad_bodies where format = 'csv'").await, ["Ada"]);
}
