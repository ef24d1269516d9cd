use heptad_integration_tests::Message;

use super::{ONE_FEED, feed, found, running};

const PAGE: &str = include_str!("../../../../docs/sql.md");

#[tokio::test]
async fn every_recipe_of_the_manual_works() {
    let recipes: Vec<&str> =
        PAGE.split("```sql\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    let [latest_results, index, admissions, record_number, worker, after_load, send] = recipes[..] else {
        panic!("each of the {} recipes needs a check here", recipes.len());
    };
    let engine = running(ONE_FEED).await;
    let result = |control, day: &str, value| {
        Message::oru(control, "P1")
            .replacing("Electrolytes^L", &format!("Electrolytes^L|||{day}"))
            .replacing("139", value)
    };
    let other_day = Message::adt("A2", "P2").replacing("EVN|A01|20260105", "EVN|A01|20260106");
    let two_ids = Message::adt("A1", "X7^^^OTHER^PI~P1");
    feed(&engine, &[result("R1", "20260104", "150"), result("R2", "20260103", "120"), two_ids, other_day])
        .await;

    engine.sql(index).await;
    assert_eq!(engine.sql(latest_results).await[0], "Sodium|150|mmol/L|N");
    assert_eq!(engine.sql(admissions).await, ["X7|TEST|WARD4"]);
    assert_eq!(engine.sql(record_number).await, ["R1|P1", "R2|P1", "A1|P1", "A2|P2"]);
    let taken: Vec<String> = engine.sql(worker).await.iter().map(|row| row[..2].to_owned()).collect();
    assert_eq!(taken, ["R1", "R2", "A1", "A2"]);
    assert!(engine.sql(worker).await.is_empty());

    engine.sql(after_load).await;
    engine.configure(&format!("{ONE_FEED}schemas: {{ ABC: {{ after_load: import_message }} }}"));
    engine.replica(heptad_integration_tests::Service::Store).logged("changed configuration").await;
    engine.sql(send).await;
    feed(&engine, &[Message::adt("A3", "P3")]).await;
    assert_eq!(
        engine.sql("select id, family_name, born::text = '1970-01-01' from patients where id = 'P3'").await,
        ["P3|TEST|t"]
    );
    assert_eq!(found(&engine, &["OUT-1"], "state").await, ["delivered"]);
    assert_eq!(engine.sql("select distinct Processed from ABC_HL7Data").await, ["1"]);
}
