use heptad_client as client;
use heptad_integration_tests::{Engine, Message, Receiver, Service, control_ids, eventually};
use heptad_proto::v1::{DeliveryState, Filter, Journey, SearchRequest, ShowRequest};

/// The journey of the first receipt with this control id, once it is routed.
async fn journey(engine: &Engine, control_id: &str) -> Journey {
    let mut store = client::store(&engine.config()).await.unwrap();
    let filter = Filter { control_id: control_id.to_owned(), originals_only: true, ..Filter::default() };
    eventually("the message to be routed", async || {
        let search = SearchRequest { filter: Some(filter.clone()), ..SearchRequest::default() };
        let id =
            store.search(search).await.unwrap().into_inner().receipts.pop().ok_or("not stored")?.receipt_id;
        let journeys = store.show(ShowRequest { id }).await.unwrap().into_inner().journeys;
        journeys.into_iter().next_back().filter(|journey| journey.routed_at != 0).ok_or("not routed")
    })
    .await
}

#[tokio::test]
async fn every_message_ends_delivered_binned_unmatched_or_parked_and_holds_up_no_other() {
    let emr = Receiver::start().await;
    let engine = Engine::new(&format!(
        "sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }} }}
links: {{ emr: {{ mllp: {{ address: {} }} }}, files: {{ folder: {{ path: out }} }} }}
bins: {{ debug: {{ match: {{ MSH-11: D }} }} }}
destinations:
  orders:
    match: {{ MSH-9.1: ORU }}
    link: emr
    transform: [ {{ name: known patient, map: {{ path: PID-3.1, values: {{ P1: X1 }}, missing: fail }} }}, split: {{ by: OBR }} ]
  archive: {{ match: {{ MSH-9.1: ORU }}, link: files }}
  second copy: {{ match: {{ MSH-9.1: ORU }}, link: files }}",
        emr.address()
    ))
    .await;
    engine.start_all();
    let (failing, split) = (Message::oru("fails", "P2"), Message::oru("split", "P1").with("OBR|2"));
    let binned = Message::oru("binned", "P1").replacing("|P|", "|D|");
    engine.drop_messages(
        "in/a.hl7",
        &[binned, Message::adt("unmatched", "P1"), failing.clone(), split.clone()],
    );

    assert_eq!(control_ids(&emr.wait_for(2).await), ["split-1", "split-2"]);
    engine.drained().await;
    let files: Vec<_> =
        engine.files("out").iter().map(|file| Message(std::fs::read(file).unwrap())).collect();
    assert_eq!(files, [failing.clone(), failing, split.clone(), split.clone()]);

    let binned = journey(&engine, "binned").await.receipt.unwrap();
    assert_eq!((binned.state.as_str(), binned.reason.as_str()), ("binned", "debug"));
    assert_eq!(journey(&engine, "unmatched").await.receipt.unwrap().state, "unmatched");
    let parked =
        journey(&engine, "fails").await.deliveries.into_iter().find(|d| d.destination == "orders").unwrap();
    assert_eq!(parked.state(), DeliveryState::Parked);
    assert!(parked.detail.starts_with("step `known patient`: "), "{}", parked.detail);
    assert_eq!(journey(&engine, "split").await.receipt.unwrap().body, split.0);
}

#[tokio::test]
async fn changed_rules_are_taken_up_faulty_ones_refused_and_each_outcome_names_its_version() {
    let emr = Receiver::start().await;
    let yaml = |field: &str| {
        format!(
            "sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }} }}
links: {{ emr: {{ mllp: {{ address: {} }} }} }}
lookups: {{ names: {{ file: names.csv, key: old, value: new }} }}
destinations: {{ all: {{ link: emr, transform: {{ map: {{ path: MSH-5, to: {field}, lookup: names, missing: fail }} }} }} }}",
            emr.address()
        )
    };
    let engine = Engine::new("").await;
    engine.write("names.csv", "old,new\nHEPTAD,ONE\n");
    engine.configure(&yaml("MSH-6"));
    engine.start_all();
    let router = engine.replica(Service::Router);
    let send = async |number: usize| {
        engine.drop_messages("in/a.hl7", &[Message::adt(&number.to_string(), "P1")]);
        emr.wait_for(number).await.pop().unwrap()
    };
    let mut versions = vec![engine.config().rules_version];
    assert_eq!(send(1).await.field("MSH", 6), "ONE");

    engine.write("names.csv", "old,new\nHEPTAD,TWO\n");
    versions.push(engine.config().rules_version);
    router.logged(&versions[1]).await;
    assert_eq!(send(2).await.field("MSH", 6), "TWO");

    for (faulty, cause) in [
        (yaml("MSH.8"), "heptad.yaml:4: cannot use `MSH.8`"),
        (String::new(), "no source, link or destination"),
    ] {
        engine.configure(&faulty);
        router.logged(cause).await;
    }
    assert_eq!(send(3).await.field("MSH", 6), "TWO");
    versions.push(versions[1].clone());

    engine.configure(&yaml("MSH-8"));
    versions.push(engine.config().rules_version);
    router.logged(&versions[3]).await;
    assert_eq!(send(4).await.field("MSH", 8), "TWO");
    assert!(engine.status(Service::Router).await.parts.iter().all(|part| part.kind != "configuration"));
    for (number, version) in (1..).zip(versions) {
        assert_eq!(journey(&engine, &number.to_string()).await.rules_version, version);
    }
}

#[tokio::test]
async fn replay_routes_chosen_messages_again_in_order_and_a_dry_run_sends_nothing() {
    let (old, new) = (Receiver::start().await, Receiver::start().await);
    let yaml = format!(
        "sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }} }}
links: {{ old: {{ mllp: {{ address: {} }} }}, new: {{ mllp: {{ address: {} }} }} }}
destinations:
  old: {{ link: old }}",
        old.address(),
        new.address()
    );
    let engine = Engine::new(&yaml).await;
    engine.start_all();
    let sent = Message::series("A", 6);
    engine.drop_messages(
        "in/a.hl7",
        &[&sent[..], &sent[1..2], &[Message(b"MSH|^~\\&|\xFF|\r".to_vec())]].concat(),
    );
    old.wait_for(7).await;
    engine.drained().await;

    engine.configure(&format!("{yaml}\n  results: {{ link: new, match: {{ MSH-9.1: ORU }} }}"));
    assert!(engine.refused(&["replay"]).await.contains("--all"));
    assert!(engine.refused(&["replay", "--patient", " "]).await.contains("--all"));
    assert!(engine.refused(&["replay", "--all", "--to", "result"]).await.contains("did you mean `results`"));
    let plan = engine.run(&["replay", "--all", "--to", "results", "--dry-run"]).await;
    for line in
        ["A-1 does not match results", "A-2 goes to results", "it was rejected", "would replay 3 of 7"]
    {
        assert!(plan.contains(line), "no {line:?} in {plan}");
    }

    assert_eq!(engine.json(&["replay", "--source", "lab", "--to", "results"]).await["replayed"], 3);
    engine.run(&["replay", "--control-id", "A-4"]).await;
    new.wait_for(4).await;
    old.wait_for(8).await;
    engine.drained().await;
    assert_eq!(control_ids(&new.received()), ["A-2", "A-4", "A-6", "A-4"]);
    assert_eq!(old.received()[7..], sent[3..4]);
    assert_eq!(engine.sql("select count(*) from hl7_hl7data").await, ["6"]);
}
