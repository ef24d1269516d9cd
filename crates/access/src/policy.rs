//! What each RPC needs, and what the audit trail calls it. An RPC that is not here is denied.

use heptad_proto::v1::Role;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// The service checks an agent's own secret or ticket.
    Ticket,
    /// The role `submit`, or an analyst. The handler keeps to the caller's feeds.
    Submit,
    /// This role or a higher one, over the whole engine.
    Role(Role),
    /// The same, for which some feeds will do. The handler keeps to them.
    OnFeeds(Role),
    EditRules,
    /// Only another of the engine's services.
    Service,
}

#[derive(Debug, Clone, Copy)]
pub struct Rule {
    /// `Service/Method` without the package `heptad.v1`, or `Service/` for all its methods.
    pub rpc: &'static str,
    pub need: Need,
    /// `None` when it neither shows a patient nor changes anything.
    pub action: Option<&'static str>,
}

const VIEWER: Need = Need::Role(Role::Viewer);
const READER: Need = Need::Role(Role::Reader);
const ANALYST: Need = Need::Role(Role::Analyst);
const OPERATOR: Need = Need::Role(Role::Operator);
const ADMIN: Need = Need::Role(Role::Admin);
const FEED_VIEWER: Need = Need::OnFeeds(Role::Viewer);
const FEED_READER: Need = Need::OnFeeds(Role::Reader);
const FEED_ANALYST: Need = Need::OnFeeds(Role::Analyst);
const FEED_OPERATOR: Need = Need::OnFeeds(Role::Operator);

const fn quiet(rpc: &'static str, need: Need) -> Rule {
    Rule { rpc, need, action: None }
}

const fn audited(rpc: &'static str, need: Need, action: &'static str) -> Rule {
    Rule { rpc, need, action: Some(action) }
}

pub const POLICY: &[Rule] = &[
    quiet("grpc.health.v1.Health/", Need::Nothing),
    // Reflection tells only what the published .proto files do.
    quiet("grpc.reflection.v1.ServerReflection/", Need::Nothing),
    quiet("grpc.reflection.v1alpha.ServerReflection/", Need::Nothing),
    quiet("StatusService/Status", VIEWER),
    quiet("SharedStateService/", Need::Service),
    // A receipt is its own record. One that replaces another is a resend: see `Rule::refined`.
    quiet("IngestService/Submit", Need::Submit),
    quiet("IngestService/SubmitStream", Need::Submit),
    audited("IngestService/Edit", FEED_ANALYST, "edited"),
    quiet("IngestService/ListSources", FEED_VIEWER),
    audited("IngestService/PauseSource", FEED_OPERATOR, "changed"),
    audited("IngestService/TestSource", FEED_OPERATOR, "tested"),
    quiet("IngestService/HandOver", Need::Service),
    audited("StoreService/Search", FEED_READER, "searched"),
    audited("StoreService/Show", FEED_READER, "viewed"),
    audited("StoreService/ListDeliveries", FEED_READER, "searched"),
    audited("StoreService/ReadLane", READER, "exported"),
    audited("StoreService/ReadState", ADMIN, "exported"),
    audited("StoreService/ReadDecisions", ADMIN, "exported"),
    audited("StoreService/CommitRun", ADMIN, "changed"),
    audited("StoreService/Resend", FEED_ANALYST, "resent"),
    audited("StoreService/Discard", FEED_ANALYST, "discarded"),
    audited("StoreService/CallAgain", ANALYST, "changed"),
    audited("StoreService/Erase", ADMIN, "erased"),
    audited("ProblemService/ListProblems", FEED_READER, "searched"),
    quiet("ProblemService/TallySources", FEED_VIEWER),
    quiet("SchedulerService/ListQueues", FEED_VIEWER),
    audited("SchedulerService/SetPriority", FEED_OPERATOR, "changed"),
    audited("SchedulerService/Steer", FEED_OPERATOR, "changed"),
    audited("SchedulerService/TestLink", FEED_OPERATOR, "tested"),
    quiet("AlertService/ListAlerts", FEED_VIEWER),
    audited("AlertService/TestAlerts", OPERATOR, "tested"),
    quiet("JobService/ListJobs", VIEWER),
    audited("JobService/ListRuns", READER, "viewed"),
    audited("JobService/RunJob", OPERATOR, "changed"),
    audited("JobService/PauseJob", OPERATOR, "changed"),
    audited("RecordService/ListRecords", READER, "searched"),
    audited("RecordService/GetRecord", READER, "viewed"),
    audited("RecordService/ExportRecord", READER, "exported"),
    audited("RecordService/CreateRecord", OPERATOR, "changed"),
    audited("RecordService/SetSubscription", OPERATOR, "changed"),
    audited("RecordService/MergeRecords", OPERATOR, "changed"),
    audited("RecordService/UnmergeRecord", OPERATOR, "changed"),
    quiet("VerifyService/Verify", VIEWER),
    audited("VerifyService/Repair", OPERATOR, "resent"),
    audited("RecordService/DetachIdentifier", OPERATOR, "changed"),
    audited("RecordService/ListDoubts", READER, "searched"),
    audited("RecordService/SettleDoubt", OPERATOR, "changed"),
    audited("RecordService/Enrol", OPERATOR, "changed"),
    quiet("RecordService/ListAgents", VIEWER),
    audited("RecordService/RegisterAgent", ADMIN, "changed"),
    audited("RecordService/RevokeAgent", ADMIN, "changed"),
    quiet("AgentService/", Need::Ticket),
    quiet("TokenService/ListTokens", ADMIN),
    audited("TokenService/CreateToken", ADMIN, "changed"),
    audited("TokenService/RevokeToken", ADMIN, "changed"),
    audited("AuditService/ListAudit", ADMIN, "searched"),
    quiet("ReportService/ReportTraffic", FEED_VIEWER),
    quiet("RuleService/ListVersions", READER),
    // A lookup may hold patients.
    audited("RuleService/GetVersion", READER, "viewed"),
    audited("RuleService/ClaimVersion", Need::EditRules, "changed"),
    quiet("RuleService/RecordVersion", Need::Service),
];

impl Rule {
    /// `path` is as in the request: `/heptad.v1.StoreService/Show`.
    pub fn of(path: &str) -> Option<Self> {
        let path = path.strip_prefix('/')?;
        let rpc = path.strip_prefix("heptad.v1.").unwrap_or(path);
        let covers = |rule: &&Rule| rule.rpc == rpc || rule.rpc.ends_with('/') && rpc.starts_with(rule.rpc);
        POLICY.iter().find(covers).copied()
    }

    /// Whether [`Rule::refined`] or the audit trail needs the request itself.
    pub fn reads_request(&self) -> bool {
        self.action.is_some() || self.rpc == "IngestService/Submit"
    }

    /// The rule for a request, given which of its fields are set.
    pub fn refined(self, is_set: impl Fn(&str) -> bool) -> Self {
        match self.rpc {
            "IngestService/Submit" if is_set("replaces") => audited(self.rpc, FEED_ANALYST, "resent"),
            "StoreService/Search" if is_set("with_bodies") => audited(self.rpc, self.need, "exported"),
            _ if is_set("dry_run") => audited(self.rpc, self.need, "previewed"),
            _ => self,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rpc_has_a_rule_and_only_single_requests_are_read() {
        for service in heptad_proto::descriptors().services() {
            for method in service.methods() {
                let path = format!("/{}/{}", service.full_name(), method.name());
                let rule = Rule::of(&path).unwrap_or_else(|| panic!("{path} is missing from POLICY"));
                assert!(!(rule.reads_request() && method.is_client_streaming()), "{path}");
            }
        }
        assert!(Rule::of("/heptad.v1.StoreService/ShowAll").is_none());
    }
}
