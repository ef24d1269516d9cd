use super::*;

const LISTENER: &str = "<transportName>TCP Listener</transportName><properties><listenerConnectorProperties><host>0.0.0.0</host>\
    <port>6661</port></listenerConnectorProperties></properties>";
const SENDER: &str = "<transportName>TCP Sender</transportName><properties><remoteAddress>emr</remoteAddress><remotePort>2575</remotePort>\
    <template>${message.encodedData}</template></properties><responseTransformer><inboundDataType>HL7V2</inboundDataType></responseTransformer>";

fn transformer(steps: &str) -> String {
    format!(
        "<transformer><elements>{steps}</elements><inboundDataType>HL7V2</inboundDataType><outboundDataType>HL7V2</outboundDataType></transformer>"
    )
}

fn script(code: &str) -> String {
    format!("<JavaScriptStep><name>Mine</name><script><![CDATA[{code}]]></script></JavaScriptStep>")
}

/// `destination` has all of its connector but its name and transformer.
fn channel(name: &str, steps: &str, destination: &str) -> String {
    format!(
        "<channel version='4.5.2'><id>id-{name}</id><name>{name}</name><sourceConnector>{LISTENER}{}</sourceConnector><destinationConnectors>\
         <connector><metaDataId>1</metaDataId><name>To EMR</name>{destination}{}</connector></destinationConnectors></channel>",
        transformer(steps),
        transformer("")
    )
}

fn import(files: &[&str]) -> Site {
    let mut export = Export::default();
    files.iter().for_each(|text| export.add("export.xml", text.as_bytes()).unwrap());
    Site::new(&export, &[]).unwrap()
}

fn notes(site: &Site, index: usize) -> String {
    site.channels[index].notes.iter().map(|note| format!("{note}\n")).collect()
}

#[test]
fn a_plain_channel_is_plain_yaml() {
    let site = import(&[&channel("ADT: Süd", "", SENDER)]);
    assert_eq!(
        site.files["channels/adt-sud.yaml"].text,
        "# ADT: Süd

sources:
  adt-sud:
    mllp: { listen: 0.0.0.0:6661, ack: none }
    take: as_sent

destinations:
  adt-sud-to-emr:
    sources: [adt-sud]
    link: adt-sud-to-emr

links:
  adt-sud-to-emr:
    mllp: { address: emr:2575 }
    on_ack: { AR: park, CE: park }
"
    );
    assert!(site.files["REPORT.md"].text.starts_with("# Channels: 1 ready, 0 attention, 0 unsupported"));
}

#[test]
fn a_file_as_it_is_saved_gives_the_same_site() {
    let clean = channel("A", &script("// mine\nmsg.x = 1;"), SENDER);
    let saved = format!("\u{feff}\r\n<?xml version='1.0'?>\r\n{}", clean.replace('\n', "\r\n"));
    assert_eq!(import(&[&clean]).files, import(&[&saved]).files);
    let framed = import(&[&clean.replace("${message.encodedData}", "&#xb;${message.encodedData}")]);
    assert_eq!(framed.files["channels/a/to-emr-template.vm"].text, "\x0b${message.encodedData}");
    for (bad, cause) in [
        (&clean[..99], "not whole XML"),
        ("<html/>", "no export"),
        ("PK..", "archive"),
        (&"<a>".repeat(999), "nests"),
    ] {
        assert!(
            Export::default().add("x.xml", bad.as_bytes()).unwrap_err().to_string().contains(cause),
            "{cause}"
        );
    }
}

#[test]
fn what_is_not_understood_is_named_with_its_line() {
    for (code, words) in [
        ("new java.io.File('x');", "`java.io.File` is not available"),
        ("DateUtil.tomorrow();", "`DateUtil.tomorrow` is not available"),
        ("globalMap.keySet();", "`globalMap.keySet` is not available"),
        ("importPackage(java.util); new Timer(new ArrayList());", "`Timer` is not available"),
        ("tidy(msg);", "`tidy` is defined nowhere"),
        ("$('x').frobnicate();", "the method `frobnicate`"),
        ("$r('d1');", "a destination's response"),
        ("for (var pair in Iterator({})) ;", "`Iterator` is not available"),
        ("java.security.MessageDigest.getInstance('MD5');", "only SHA-1 and SHA-2"),
        ("globalMap.put('f', function () {});", "A function in a map"),
        ("function f() {} $gc('f', f);", "A function in a map"),
        ("var tools = { n: 1, f: x => x }; $g('tools', tools);", "A function in a map"),
        ("function Ward() {} channelMap.put('ward', new Ward());", "A function in a map"),
    ] {
        let site = import(&[&channel("A", &script(code), SENDER)]);
        assert_eq!(
            (site.channels[0].state, site.channels[0].notes.len()),
            (State::Attention, 1),
            "{}",
            notes(&site, 0)
        );
        assert!(
            notes(&site, 0).starts_with("channels/a/source-transformer.js:2: ")
                && notes(&site, 0).contains(words),
            "{}",
            notes(&site, 0)
        );
    }
    let option = import(&[&channel("A", "", &SENDER.replace("<template>", "<turbo>9</turbo><template>"))]);
    assert!(
        notes(&option, 0).starts_with("channels/a.yaml:14: Mirth's option `turbo`"),
        "{}",
        notes(&option, 0)
    );
}

#[test]
fn what_cannot_run_is_left_out() {
    let site = import(&[
        &channel("A", "<XsltStep/>", SENDER),
        &channel("B", "", "<transportName>JMS Sender</transportName>"),
        &channel("C", &script("if ("), SENDER),
    ]);
    assert!(
        site.channels
            .iter()
            .all(|channel| channel.state == State::Unsupported && channel.file.starts_with("unsupported/"))
    );
    assert!(notes(&site, 0).contains("source-transformer.js:1: Heptad cannot run an XSLT step"));
}

#[test]
fn a_password_leaves_the_script_for_a_private_file() {
    let code = "var key = 's3/cret';\nDatabaseConnectionFactory.createDatabaseConnection('d', 'jdbc:mysql://db:3306/lis', 'me', key);";
    let site = import(&[&channel("A", &script(code), SENDER)]);
    assert_eq!(site.channels[0].state, State::Ready, "{}", notes(&site, 0));
    let holders = Vec::from_iter(site.files.iter().filter(|(_, file)| file.text.contains("cret")));
    assert!(
        matches!(holders[..], [(path, file)] if path == "passwords.yaml" && file.is_private && file.text.contains("mysql://me:s3%2Fcret@db:3306/lis"))
    );
}

#[test]
fn steps_on_the_header_become_rules() {
    let rule = "<filter><elements><RuleBuilderRule><field>msg['MSH']['MSH.9']['MSH.9.1'].toString()</field><condition>EQUALS</condition>\
        <values><string>'ADT'</string></values></RuleBuilderRule></elements></filter>";
    let step = "<MessageBuilderStep><messageSegment>msg['MSH']['MSH.5']['MSH.5.1']</messageSegment><mapping>'EMR'</mapping></MessageBuilderStep>";
    let yaml = &import(&[&channel("A", step, &format!("{SENDER}{rule}"))]).files["channels/a.yaml"].text;
    assert!(
        yaml.contains("- set: { path: MSH-5.1, value: EMR }")
            && yaml.contains("match: { MSH-9.1: { exact: ADT } }"),
        "{yaml}"
    );
}

#[test]
fn a_second_channel_on_a_port_is_disabled_and_a_missing_one_is_stood_in_for() {
    let writer =
        "<transportName>Channel Writer</transportName><properties><channelId>id-Z</channelId></properties>";
    let site = import(&[&channel("A", "", writer), &channel("B", "", SENDER)]);
    assert!(
        notes(&site, 0).contains("not in the site")
            && site.files["heptad.yaml"].text.contains("channel-id-z:")
    );
    assert!(
        notes(&site, 1).contains("`a` has the same port")
            && site.files["channels/b.yaml"].text.contains("enabled: false")
    );
}

#[test]
fn data_in_a_map_needs_no_attention() {
    let code =
        "function f() { return 1; } var n = { a: f() }; $g('n', n); $g('m', f()); $g('d', new Date());";
    let site = import(&[&channel("A", &script(code), SENDER)]);
    assert_eq!(notes(&site, 0), "");
}

#[test]
fn a_password_that_stays_in_a_script_is_pointed_out() {
    let site = import(&[&channel("A", &script("$g('user', 'lab');\n$g('dbPassword', 's3cret');"), SENDER)]);
    assert_eq!((site.channels[0].state, site.channels[0].notes.len()), (State::Ready, 1));
    assert!(notes(&site, 0).starts_with("channels/a/source-transformer.js:3: This looks like a password"));
}

#[test]
fn a_message_that_neither_engine_can_read_gives_no_test() {
    let message = |raw: &str| {
        format!(
            "<message><channelId>id-A</channelId><connectorMessages><entry><int>0</int><connectorMessage><status>ERROR</status>\
             <raw><content>{raw}</content></raw></connectorMessage></entry></connectorMessages></message>"
        )
    };
    let site = import(&[&channel("A", "", SENDER), &message("ping"), &message("MSH|^~|A")]);
    assert_eq!(site.channels[0].tests, 1);
    assert!(site.files["REPORT.md"].text.contains("1 of the messages gave no test, since they are not in"));
}
