//! Every RPC and every route, without a credential and with each role. They are taken from the descriptors
//! and the router. One that is not named here must need an analyst, so a new one is covered too.

use heptad_client as client;
use heptad_integration_tests::{Page, Service};
use tonic::transport::Channel;
use tonic::{Code, Request};

use super::Clinic;

const ROLES: [&str; 6] = ["submit", "viewer", "reader", "analyst", "operator", "admin"];

/// The roles that are let in, for each name that starts so.
const EXPECTED: [(&[&str], &[&str]); 7] = [
    // Editing is a right of its own, which no role brings.
    (&[], &["POST /rules/", "POST /problems/add-value ", "RuleService/ClaimVersion"]),
    (&[], &["SharedStateService/", "RuleService/RecordVersion", "AgentService/", "IngestService/HandOver"]),
    (&["submit", "analyst", "operator", "admin"], &["IngestService/Submit"]),
    (
        &["viewer", "reader", "analyst", "operator", "admin"],
        &[
            "ReportService/",
            "GET /map ",
            "GET /reports",
            "StatusService/",
            "IngestService/ListSources",
            "SchedulerService/ListQueues",
            "ProblemService/TallySources",
            "AlertService/ListAlerts",
            "VerifyService/Verify",
            "JobService/ListJobs",
            "RecordService/ListAgents",
            "GET / ",
            "GET /queues ",
            "GET /agents ",
            "POST /sign-out ",
        ],
    ),
    (
        &["reader", "analyst", "operator", "admin"],
        &[
            "StoreService/Search",
            "StoreService/Show",
            "StoreService/ListDeliveries",
            "StoreService/ReadLane",
            "ProblemService/ListProblems",
            "JobService/ListRuns",
            "RecordService/List",
            "RecordService/GetRecord",
            "RecordService/ExportRecord",
            "RuleService/ListVersions",
            "RuleService/GetVersion",
            "GET /messages ",
            "GET /messages.",
            "GET /messages/profile ",
            "GET /messages/spec ",
            "GET /messages/validate ",
            "GET /messages/deidentify ",
            "POST /messages/deidentify ",
            "GET /messages/{id} ",
            "GET /messages/{id}/do",
            "GET /problems ",
            "GET /tester ",
            "POST /tester ",
            "GET /rules",
            "GET /agents/runs ",
            "GET /records",
            "GET /doubts ",
        ],
    ),
    (
        &["admin"],
        &[
            "TokenService/",
            "AuditService/",
            "StoreService/Erase",
            "StoreService/ReadState",
            "StoreService/ReadDecisions",
            "StoreService/CommitRun",
            "RecordService/Re",
            "GET /audit ",
        ],
    ),
    (
        &["operator", "admin"],
        &[
            "IngestService/PauseSource",
            "IngestService/TestSource",
            "SchedulerService/",
            "AlertService/TestAlerts",
            "VerifyService/Repair",
            "JobService/RunJob",
            "JobService/PauseJob",
            "RecordService/CreateRecord",
            "RecordService/SetSubscription",
            "RecordService/MergeRecords",
            "RecordService/UnmergeRecord",
            "RecordService/DetachIdentifier",
            "RecordService/SettleDoubt",
            "RecordService/Enrol",
            "POST /doubts/",
            "POST /queues/",
            "POST /agents/",
        ],
    ),
];

const OPEN_PATHS: [&str; 3] = ["/health", "/assets/{name}", "/sign-in"];

fn roles_for(name: &str) -> &'static [&'static str] {
    let named = EXPECTED.iter().find(|(_, starts)| starts.iter().any(|start| name.starts_with(start)));
    named.map_or(&ROLES[3..], |(roles, _)| roles)
}

/// Sends an empty request, which every RPC can decode.
async fn call(channel: &Channel, path: &str, credential: Option<&str>) -> Code {
    let mut request = Request::new(());
    if let Some(credential) = credential {
        request.metadata_mut().insert("authorization", format!("Bearer {credential}").parse().unwrap());
        // Only the secret may claim this.
        request.metadata_mut().insert("heptad-service", "console".parse().unwrap());
    }
    let mut grpc = tonic::client::Grpc::new(channel.clone());
    grpc.ready().await.unwrap();
    let codec = tonic_prost::ProstCodec::<(), ()>::default();
    grpc.unary(request, path.parse().unwrap(), codec).await.map_or_else(|status| status.code(), |_| Code::Ok)
}

#[tokio::test]
async fn every_rpc_and_route_lets_in_its_roles_and_nobody_else() {
    let Clinic { engine, web, .. } = &Clinic::open(&[]).await;
    let mut tokens = Vec::new();
    for role in ROLES {
        tokens.push((role, engine.token(role).await));
    }
    let mut channels = Vec::new();
    for service in Service::ALL.into_iter().chain([Service::Console]) {
        let channel = client::channel(&engine.config(), service).await.unwrap();
        assert_eq!(call(&channel, "/grpc.health.v1.Health/Check", None).await, Code::Ok);
        channels.push(channel);
    }

    for method in
        heptad_proto::descriptors().services().flat_map(|service| service.methods().collect::<Vec<_>>())
    {
        let name = format!("{}/{}", method.parent_service().name(), method.name());
        let (path, mut servers) = (format!("/heptad.v1.{name}"), 0);
        for channel in &channels {
            let bare = call(channel, &path, None).await;
            if bare == Code::Unimplemented {
                continue;
            }
            assert_eq!(
                [bare, call(channel, &path, Some("wrong")).await],
                [Code::Unauthenticated; 2],
                "{name}"
            );
            for (role, token) in &tokens {
                let code = call(channel, &path, Some(token)).await;
                let is_let_in = !matches!(code, Code::PermissionDenied | Code::Unauthenticated);
                assert_eq!(is_let_in, roles_for(&name).contains(role), "{name} gave {role} {code:?}");
                servers += usize::from(code != Code::Unimplemented && is_let_in);
            }
        }
        assert!(servers > 0 || roles_for(&name).is_empty(), "no service serves {name}");
    }

    for route in heptad_console::routes() {
        let name = format!("{} {} ", route.method, route.path);
        let path =
            route.path.replace("{id}", "0197a000-0000-7000-8000-000000000000").replace("{name}", "base.css");
        let request = || {
            if route.method == "GET" {
                web.request(route.method.clone(), &path)
            } else {
                web.form(&path, &[])
            }
        };
        let bare = Page::of(request()).await;
        assert!(bare.headers["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'"));
        if route.path.starts_with("/sign-in/sso") {
            assert!([401, 404].contains(&bare.status), "{name} gave {} without a provider", bare.status);
            continue;
        }
        if OPEN_PATHS.contains(&route.path) {
            assert_eq!(bare.status, if route.method == "GET" { 200 } else { 401 }, "{name}");
            continue;
        }
        assert!(bare.status == 401 || bare.location().starts_with("/sign-in"), "{name} is open");
        for (role, token) in &tokens {
            let status = Page::of(request().bearer_auth(token)).await.status;
            assert_eq!(status != 403, roles_for(&name).contains(role), "{name} gave {role} {status}");
            assert!(status != 401 && status < 500, "{name} gave {role} {status}");
        }
    }
}
