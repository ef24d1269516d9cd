use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use futures::StreamExt;
use heptad_config::Tls;
use heptad_integration_tests::{
    Engine, Message, Page, Receiver, Service, Site, control_ids, free_address, http_client,
};
use serde_json::{Value, json};

fn cases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("mirth")
}

fn export(case: &str) -> String {
    fs::read_to_string(cases().join(case).join("channel.xml")).unwrap()
}

/// As `expected.json` has it.
fn outcome(entry: &Value, destination: &Value) -> Value {
    let tried = entry["destinations"].as_array().unwrap().iter().find(|tried| tried["name"] == *destination);
    match tried.map(|tried| (&tried["parked"], &tried["sent"][0]["text"])) {
        _ if entry["state"] == "rejected" => json!("error"),
        Some((Value::String(_), _)) => json!("error"),
        None | Some((_, Value::Null)) => json!("filtered"),
        Some((_, text)) => json!({ "sent": text }),
    }
}

async fn compare(case: PathBuf) {
    let (site, folder) = (Site::empty(), case.to_str().unwrap());
    let channel = &site.json(&["import", "mirth", folder, "--into", "."]).await["channels"][0];
    assert_ne!(channel["state"], "unsupported", "{channel}");

    let expected: Value = serde_json::from_slice(&fs::read(case.join("expected.json")).unwrap()).unwrap();
    let inputs = expected["inputs"].as_object().unwrap();
    let files = Vec::from_iter(inputs.keys().map(|name| format!("{folder}/inputs/{name}")));
    let mut arguments = vec!["route", "--json", "--source", channel["source"].as_str().unwrap()];
    arguments.extend(files.iter().map(String::as_str));
    let entries: Vec<Value> = serde_json::from_str(&site.try_run(&arguments).await.stdout).unwrap();
    assert_eq!(entries.len(), inputs.len(), "{folder}");
    for ((input, results), entry) in inputs.iter().zip(&entries) {
        for (name, result) in results.as_object().unwrap() {
            assert_eq!(
                outcome(entry, &channel["destinations"][name]),
                *result,
                "{folder}, {input} to {name}"
            );
        }
    }
}

#[tokio::test]
async fn each_imported_channel_sends_what_mirth_sent() {
    let folders =
        fs::read_dir(cases()).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    futures::stream::iter(folders).for_each_concurrent(2, compare).await;
}

/// What each script returns. They are destinations that follow each other, and get a file `in.hl7`.
async fn results(scripts: &[&str]) -> Vec<Value> {
    let mut yaml =
        "sources: { in: {} }\nlinks: { out: { folder: { path: out } } }\ndestinations:\n".to_owned();
    let site = Site::empty();
    for (number, code) in scripts.iter().enumerate() {
        site.write(&format!("{number}.js"), format!("msg = String(function () {{ {code} }}())"));
        let after = number.checked_sub(1).map(|last| format!("after: d{last},")).unwrap_or_default();
        let script = format!("channel: C, connector: D{number}, outbound: RAW, transformer: {number}.js");
        yaml += &format!(
            "  d{number}: {{ link: out, {after} transform: [script: {{ mirth: {{ {script} }} }}] }}\n"
        );
    }
    site.write("heptad.yaml", yaml);
    site.drop_messages("in.hl7", &[Message::adt("A", "P1")]);
    let mut route = site.command(&["route", "in.hl7", "--source", "in", "--json"]);
    let printed = route.env("TZ", "UTC").output().await.unwrap().stdout;
    let entries: Value = serde_json::from_slice(&printed).unwrap();
    let result = |tried: &Value| tried["sent"].get(0).map_or(&tried["parked"], |sent| &sent["text"]).clone();
    entries[0]["destinations"].as_array().unwrap().iter().map(result).collect()
}

#[tokio::test]
async fn java_and_dates_give_what_rhino_gave() {
    let recorded = fs::read_to_string(cases().join("rhino.txt")).unwrap();
    let (scripts, expected): (Vec<_>, Vec<_>) =
        recorded.lines().filter_map(|line| line.split_once(" ⟹ ")).unzip();
    let results = results(&scripts).await;
    assert_eq!(results.len(), scripts.len());
    for ((script, expected), result) in scripts.iter().zip(expected).zip(results) {
        assert_eq!(result, expected, "{script}");
    }
}

#[tokio::test]
async fn channel_map_keeps_formats_and_falls_back_on_source_map() {
    let put = "var c = java.util.Calendar.getInstance(); c.setTimeInMillis(0); $c('c', c);
        var f = new java.text.SimpleDateFormat('HH:mm'); f.setTimeZone(java.util.TimeZone.getTimeZone('GMT+2'));
        $c('f', f); $c('n', new java.math.BigDecimal('1.50')); return connector";
    let get =
        "return [$c('f').format($c('c').getTime()), $c('n'), channelMap.get('originalFilename'), $c('none')]";
    assert_eq!(results(&[put, get]).await, ["D0", "02:00,1.50,in.hl7,"]);
}

#[tokio::test]
async fn a_listener_wraps_its_request_and_the_postprocessor_answers_from_the_raw_message() {
    let (engine, address) = (Engine::new("").await, free_address());
    let postprocessor = "var request = new XML(message.getConnectorMessages().get(0).getRawData());
        return [request.Method, request.Parameters.ward, request.Header['X-Site'], request.Content].join();";
    let channel = format!(
        "<channel version='4.5.2'><name>Web</name><sourceConnector><transportName>HTTP Listener</transportName><properties>
         <listenerConnectorProperties><host>127.0.0.1</host><port>{}</port></listenerConnectorProperties>
         <sourceConnectorProperties><responseVariable>Postprocessor</responseVariable></sourceConnectorProperties>
         <xmlBody>true</xmlBody><includeMetadata>true</includeMetadata><responseContentType>text/plain</responseContentType></properties>
         <transformer><inboundDataType>XML</inboundDataType><outboundDataType>XML</outboundDataType>
         <elements><JavaScriptStep><script>delete msg.Content;</script></JavaScriptStep></elements></transformer>
         </sourceConnector><postprocessingScript>{postprocessor}</postprocessingScript></channel>",
        address.port()
    );
    let import = Site::empty();
    import.write("web.xml", channel);
    import.run(&["import", "mirth", "web.xml", "--into", "."]).await;
    for script in ["channels/web/source-transformer.js", "channels/web/postprocessor.js"] {
        engine.write(script, fs::read(import.path(script)).unwrap());
    }
    engine.configure(&fs::read_to_string(import.path("channels/web.yaml")).unwrap());
    engine.start_all();
    engine.ready(Service::Ingest).await;

    let request = http_client(&Tls::default()).post(format!("http://{address}/?ward=ICU"));
    let answer = Page::of(request.header("x-site", "north").body("a < b")).await;
    assert_eq!((answer.status, &*answer.text), (200, "POST,ICU,north,a < b"));
}

#[tokio::test]
async fn an_import_repeats_itself_and_overwrites_nothing_unasked() {
    let site = Site::empty();
    site.write("channel.xml", export("js-set-fields"));
    site.write("map.properties", "lis.password = s3cret\n");
    let import = ["import", "mirth", "channel.xml", "map.properties", "--into", "site"];
    assert!(site.run(&import).await.contains("1 ready, 0 attention, 0 unsupported"));
    site.run(&import).await;
    assert_eq!(fs::metadata(site.path("site/passwords.yaml")).unwrap().permissions().mode() & 0o777, 0o600);

    let script = "site/channels/js-set-fields/source-transformer.js";
    site.write(script, "// mine");
    assert!(site.refused(&import).await.contains("source-transformer.js exists already"));
    assert_eq!(fs::read_to_string(site.path(script)).unwrap(), "// mine");
    site.run(&[&import[..], &["--force"]].concat()).await;
    assert!(fs::read_to_string(site.path(script)).unwrap().contains("BILLING"));
}

#[tokio::test]
async fn exported_messages_become_tests_that_notice_a_difference() {
    let (site, channel) = (Site::empty(), export("message-builder"));
    let id = channel.split(['<', '>']).skip_while(|piece| *piece != "id").nth(1).unwrap();
    let case = cases().join("message-builder");
    let expected: Value = serde_json::from_slice(&fs::read(case.join("expected.json")).unwrap()).unwrap();
    let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('\r', "&#xd;");
    let raw = escaped(&fs::read_to_string(case.join("inputs/1.hl7")).unwrap());
    let sent = escaped(expected["inputs"]["1.hl7"]["Out"]["sent"].as_str().unwrap());
    let message = |number: u8, sent: &str| {
        let record = escaped(&format!(
            "<TcpDispatcherProperties><template>{sent}</template></TcpDispatcherProperties>"
        ));
        format!(
            "<message><messageId>{number}</messageId><channelId>{id}</channelId><connectorMessages>
             <entry><int>0</int><connectorMessage><status>TRANSFORMED</status><raw><content>{raw}</content></raw></connectorMessage></entry>
             <entry><int>1</int><connectorMessage><status>SENT</status><sent><content>{record}</content></sent></connectorMessage></entry>
             </connectorMessages></message>\n"
        )
    };
    site.write("exports/channel.xml", &channel);
    site.write("exports/messages.xml", message(1, &sent) + &message(2, &sent.replace("MAIN", "WEST")));
    site.run(&["import", "mirth", "exports", "--into", "."]).await;

    let printed = site.try_run(&["test"]).await.stdout;
    assert!(
        printed.contains("ok    message-builder-1") && printed.contains("FAIL  message-builder-2"),
        "{printed}"
    );
    assert!(printed.contains("WEST") && printed.contains("1 passed, 1 failed"), "{printed}");
}

#[tokio::test]
async fn a_running_channel_keeps_its_global_maps_and_routes_to_another() {
    let (emr, audit) = (Receiver::start().await, Receiver::start().await);
    let engine = Engine::new("").await;
    engine.write("deploy.js", "$gc('count', 40);");
    engine.write("count.js", "$gc('count', $gc('count') + 1);\nmsg.MSH['MSH.10']['MSH.10.1'] = 'N' + $('count');\nrouter.routeMessage('Audit', connectorMessage.getRawData());");
    engine.configure(&format!(
        "sources:
  adt:
    folder: {{ path: in, poll: 50ms }}
    transform: [script: {{ mirth: {{ channel: ADT, deploy: deploy.js, transformer: count.js, routes_to: Audit }} }}]
  audit: {{}}
destinations:
  emr: {{ sources: adt, link: emr }}
  routed: {{ sources: adt, link: routed, transform: [script: {{ mirth: {{ channel: ADT, routed_to: Audit }} }}] }}
  audit: {{ sources: audit, link: audit }}
links:
  emr: {{ mllp: {{ address: '{}' }} }}
  routed: {{ source: audit }}
  audit: {{ mllp: {{ address: '{}' }} }}",
        emr.address(),
        audit.address()
    ));
    engine.drop_messages("in/1.hl7", &[Message::adt("A", "P1"), Message::adt("B", "P2")]);
    engine.start_all();
    assert_eq!(control_ids(&emr.wait_for(2).await), ["N41", "N42"]);
    assert_eq!(control_ids(&audit.wait_for(2).await), ["A", "B"]);
    assert_eq!(
        engine.sql("select value from heptad_script_state where key = 'globalChannelMap/ADT/count'").await,
        ["42"]
    );
}
