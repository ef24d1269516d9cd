//! A patient with a marked name goes through success and every failure, and stays out of all telemetry.

use heptad_integration_tests::{
    Engine, Inbox, Kind, Message, Receiver, Reply, Sender, Service, eventually, free_address,
};

const MARK: &str = "ZQMARK";

/// `fate` is the control id, which the receiver, the rules and the triggers go by.
fn marked(fate: &str) -> Message {
    Message::oru(fate, "ZQMARK-ID").replacing("TEST^PATIENT", "ZQMARK^ZQMARKA").replacing("Salt", "ZQMARK's")
}

fn answer(message: &Message) -> Reply {
    let id = message.control_id();
    let refusal = |code: &str, id: &str| {
        Reply::Message(Message::new(&format!(
            "MSH|^~\\&|||||||ACK|1|P|2.5\nMSA|{code}|{id}|no bed for {MARK}\nERR|||{MARK}"
        )))
    };
    match &*id {
        "AE" | "AR" | "CR" => refusal(&id, &id),
        "WRONG-ID" => refusal("AA", MARK),
        "GARBLED" => Reply::Raw(format!("\x0b{MARK}\x1c\r").into_bytes()),
        "HANG-UP" => Reply::HangUp,
        "SILENT" => Reply::Silence,
        _ => Reply::Ack("AA"),
    }
}

#[tokio::test]
async fn no_patient_reaches_logs_spans_metrics_alerts_or_a_viewer() {
    let (emr, adt) = (Receiver::start().await, free_address());
    let (collector, webhook, portal) = (Inbox::http().await, Inbox::http().await, Inbox::http().await);
    emr.script(answer);
    portal.refuse(true);
    let engine = Engine::new(&format!(
        "
        schemas: {{ HL7: {{ after_load: import }} }}
        sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }}, max_message_size: 2kB }}, adt: {{ mllp: {{ listen: {adt} }} }} }}
        links:
          emr: &emr {{ mllp: {{ address: {}, ack_timeout: 300ms }}, retry_max: 50ms, max_tries: 2, hold_after: 0 }}
          slow: *emr
          odd: *emr
          garbled: *emr
          rude: *emr
          portal: {{ http: {{ url: 'http://{}' }} }}
        bins: {{ debug: {{ match: {{ MSH-10: BINNED }} }} }}
        destinations:
          chart: {{ link: emr, match: {{ MSH-10: [FINE, AE, AR, CR] }} }}
          slow: {{ link: slow, match: {{ MSH-10: SILENT }} }}
          odd: {{ link: odd, match: {{ MSH-10: WRONG-ID }} }}
          garbled: {{ link: garbled, match: {{ MSH-10: GARBLED }} }}
          rude: {{ link: rude, match: {{ MSH-10: HANG-UP }} }}
          dated: {{ link: emr, match: {{ MSH-10: UNFIT }}, transform: [{{ date: {{ path: PID-5.1, format: '%Y' }} }}] }}
          web: {{ link: portal, match: {{ MSH-10: FINE }} }}
        agents: {{ sync: {{ enrol: {{ schema: HL7 }}, handlers: [{{ labs: {{ schema: HL7 }} }}, {{ labs: {{ ccr: {{ path: ccr }}, authority: EXAMPLE }} }}] }} }}
        alerts: {{ webhook: {{ url: 'http://{}' }}, down_for: 0 }}",
        emr.address(),
        portal.address,
        webhook.address
    ))
    .await;
    let endpoint = format!("http://{}", collector.address);
    let telemetry = [
        ("HEPTAD_LOG", "heptad=trace"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &endpoint),
        ("OTEL_METRIC_EXPORT_INTERVAL", "1000"),
    ];
    let services = [Service::Console, Service::Ingest, Service::Router, Service::Scheduler, Service::Store];
    let replicas = services.map(|service| engine.start_with(service, &telemetry));
    engine.wait_for_count("HL7_HL7Data", 0).await;
    engine
        .sql(
            "CREATE PROCEDURE import(id uuid) LANGUAGE plpgsql AS $$ BEGIN RAISE 'cannot import ZQMARK'; END $$;
             ALTER TABLE HL7_HL7Data ADD CHECK (CASE MsgControl WHEN 'UNSTORED' THEN PatientID::int > 0 END)",
        )
        .await;

    let fates = ["FINE", "AE", "AR", "CR", "BINNED", "UNMATCHED", "UNFIT", "UNSTORED", "FINE"];
    let mut feed = fates.map(marked).to_vec();
    feed.push(marked("FINE").replacing("ZQMARK-ID", "ZQMARK-OTHER"));
    feed.push(marked("LARGE").with(&format!("NTE|{}", MARK.repeat(500))));
    feed.push(marked("STRAY").with("ZQMARK on a line of its own"));
    feed.push(Message([&marked("BYTES").0[..], b"NTE|ZQMARK\xff\r"].concat()));
    engine.drop_messages("in/a.hl7", &feed);
    engine.write("in/b.hl7", "PID|1||ZQMARK-ID||ZQMARK");
    engine.write("ccr/a.xml", "<ContinuityOfCareRecord><ZQMARK></ContinuityOfCareRecord>");
    engine.wait_for_count("heptad_journal WHERE state = 'parked'", 5).await;
    let mut sender = Sender::connect(adt).await;
    let unanswered = ["SILENT", "WRONG-ID", "GARBLED", "HANG-UP"];
    for message in unanswered.map(marked).iter().chain([&Message::new(MARK)]) {
        sender.send(message).await;
    }
    for fate in unanswered {
        let tries = async || emr.received().iter().filter(|message| message.control_id() == fate).count();
        eventually(fate, async || Some(tries().await).filter(|tries| *tries > 1).ok_or("no second try"))
            .await;
    }
    engine.try_run(&["jobs", "run", "sync"]).await;

    let web = engine.web().await;
    let (admin, viewer) =
        (web.signed_in(&engine.secret()).await, web.signed_in(&engine.token("viewer").await).await);
    for path in ["/messages?q=ZQMARK", "/problems", "/messages/ZQMARK", "/records?q=ZQMARK", "/audit"] {
        admin.get(path).await.shows(&[MARK]);
    }
    admin.post("/tester", &[("text", &marked("UNFIT").text())]).await.shows(&["would be parked"]);
    let alerted = async |kind: &str| {
        let sent = async || {
            webhook.received().concat().contains(kind).then_some(()).ok_or_else(|| webhook.received())
        };
        eventually(kind, sent).await;
    };
    for kind in ["parked", "rejected", "unmatched", "control_id_reused", "link_down", "job_failed"] {
        alerted(&format!("\"kind\":\"{kind}\"")).await;
    }
    let mut shown = String::new();
    for path in ["/", "/queues", "/agents"] {
        shown += &viewer.get(path).await.text;
    }
    for command in ["status", "queues", "sources", "alerts", "jobs"] {
        shown += &engine.try_run(&[command, "--json"]).await.stdout;
    }
    engine.crash_server(Kind::Postgres).await;
    sender.send(&marked("WAITS")).await;
    alerted("postgres_down").await;
    for replica in replicas {
        replica.stop().await;
    }

    let exported = collector.received().concat();
    for expected in ["heptad.alerts", "StoreService/Search", "the console is at"] {
        assert!(exported.contains(expected), "the collector has no {expected}");
    }
    let outputs = [
        ("logs", engine.logs()),
        ("telemetry", exported),
        ("alerts", webhook.received().concat()),
        ("a viewer's view", shown),
    ];
    for (name, text) in outputs {
        let text = text.to_uppercase();
        let around = |at: usize| {
            &text[text.floor_char_boundary(at.saturating_sub(200))..text.floor_char_boundary(at + 50)]
        };
        assert_eq!(text.find(MARK).map(around), None, "a patient is in {name}");
    }
}
