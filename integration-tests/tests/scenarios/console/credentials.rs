use std::os::unix::fs::PermissionsExt;

use heptad_integration_tests::{Engine, Kind, Message, Output, Page, Service, Site, Web, eventually};

use super::Clinic;

async fn with_token(site: &Site, token: &str, arguments: &[&str]) -> Output {
    Output::of(site.command(arguments).env("HEPTAD_TOKEN", token)).await
}

#[tokio::test]
async fn a_token_is_kept_hashed_outlasts_either_server_and_ends_at_once() {
    let Clinic { engine, web, .. } = &Clinic::open(&[]).await;
    let (analyst, submit) = (engine.token("analyst").await, engine.token("submit").await);
    let session = web.signed_in(&analyst).await;
    assert!(
        engine.refused(&["tokens", "create", "Analyst", "--role", "admin"]).await.contains("revoke it first")
    );
    assert!(
        with_token(engine, &analyst, &["links", "pause", "emr"])
            .await
            .stderr
            .contains("needs the role operator")
    );
    let brief = engine.run(&["tokens", "create", "brief", "--role", "viewer", "--expires", "1ms"]).await;
    assert!(with_token(engine, brief.trim(), &["queues"]).await.stderr.contains("expired"));

    engine.stop_server(Kind::Postgres).await;
    engine.drop_messages("one.hl7", &[Message::adt("A", "P1")]);
    let sent = with_token(engine, &submit, &["send", "--source", "lab", "one.hl7"]).await;
    assert!(sent.success, "{sent:?}");
    engine.run(&["tokens", "revoke", "submit"]).await;
    assert!(!with_token(engine, &submit, &["send", "--source", "lab", "one.hl7"]).await.success);
    engine.restart_server(Kind::Postgres).await;
    engine.wait_for_count("HL7_HL7Data", 1).await;
    let changes = "SELECT action, operation, denied::text FROM heptad_audit WHERE operation ~ 'Revoke|Steer' ORDER BY happened_at";
    engine
        .wait_for_rows(
            changes,
            &["changed|SchedulerService/Steer|true", "changed|TokenService/RevokeToken|false"],
        )
        .await;

    // The store has then seen the token, and need not wait for its next look at them.
    assert_eq!(session.get("/messages").await.status, 200);
    engine.stop_server(Kind::Nats).await;
    eventually("a search without NATS", async || {
        let page = session.get("/messages?q=P1").await;
        page.text.contains("TEST, PATIENT").then_some(()).ok_or(page)
    })
    .await;
    assert_ne!(
        engine.sql("SELECT count(*) FROM heptad_audit WHERE actor = 'analyst' AND detail ~ 'P1'").await,
        ["0"]
    );
    engine.restart_server(Kind::Nats).await;
    for service in Service::ALL {
        engine.ready(service).await;
    }

    engine.run(&["tokens", "revoke", "analyst"]).await;
    assert!(session.get("/messages").await.location().starts_with("/sign-in"));
    let search =
        std::process::Command::new("grep").args(["-rlF", &analyst]).arg(engine.path(".")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&search.stdout), "", "the token itself is on disk");
    assert!(!engine.logs().contains(&engine.secret()));
}

#[tokio::test]
async fn a_session_needs_its_forms_token_ends_at_sign_out_and_is_not_to_be_guessed() {
    let clinic = Clinic::open(&[]).await;
    let (web, admin, secret) = (&clinic.web, clinic.admin().await, clinic.engine.secret());
    let entered = web.post("/sign-in", &[("credential", &secret), ("next", "//example.org")]).await;
    let cookie = entered.headers["set-cookie"].to_str().unwrap();
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax") && !cookie.contains(&secret));
    assert_eq!(entered.location(), "/");

    let pause = [("link", "emr"), ("action", "pause")];
    let other_session = Web { csrf: clinic.admin().await.csrf, ..admin.clone() };
    assert_eq!(other_session.post("/queues/steer", &pause).await.status, 403);
    assert_eq!(
        Page::of(admin.form("/queues/steer", &pause).header("sec-fetch-site", "same-site")).await.status,
        403
    );
    assert!(!admin.get("/queues").await.text.contains(">paused<"));

    assert_eq!(admin.post("/sign-out", &[]).await.location(), "/sign-in");
    assert!(admin.get("/").await.location().starts_with("/sign-in"));

    let signed_in = clinic.admin().await;
    for _ in 0..10 {
        assert_eq!(web.post("/sign-in", &[("credential", "mistyped")]).await.status, 401);
    }
    assert_eq!(web.post("/sign-in", &[("credential", &secret)]).await.status, 429);
    signed_in.get("/audit?action=signed+in").await.shows(&["denied"]);
}

#[tokio::test]
async fn up_says_how_to_sign_in_and_keeps_the_secret_to_its_owner() {
    let site = Site::new("");
    site.add_database().await;
    let up = site.spawn(&["up"], &[]);
    up.logged("sign in with the secret in").await;
    let web = site.web().await;
    web.signed_in(&site.secret()).await.get("/").await.shows(&["Overview", "None yet"]);

    assert!(up.log().contains(&web.url) && !up.log().contains(&site.secret()));
    assert_eq!(site.path("data/secret").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    up.stop().await;
}

#[tokio::test]
async fn hosts_share_a_secret_from_the_environment_and_write_none() {
    let engine = Engine::new("").await;
    let secret = "0123456789abcdef0123456789abcdef";
    engine.start_with(Service::Router, &[("HEPTAD_SECRET", secret)]).logged("serves gRPC").await;
    let tokens =
        async |secret: &str| Output::of(engine.command(&["tokens"]).env("HEPTAD_SECRET", secret)).await;
    eventually("the tokens", async || {
        Some(tokens(secret).await).filter(|listed| listed.success).ok_or("refused")
    })
    .await;

    assert!(tokens(&secret.to_uppercase()).await.stderr.contains("wrong"));
    assert!(tokens("short").await.stderr.contains("at least 32"));
    assert!(!engine.path("data/secret").exists());
}
