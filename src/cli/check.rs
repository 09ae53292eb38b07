//! `check`.

use std::time::Duration;

use clap::Args;
use futures_util::{StreamExt, stream};

use super::remediation::{describe_remediation, describe_unreported_runtime};
use super::targets::Targets;
use super::write_access::{WriteAccessCheck, WriteAccessFinding, check_write_access};
use super::{CliError, print_line};
use crate::azure::update::UpdateClient;
use crate::azure::{Client, IndexerPage, RequestOutcome};
use crate::config::{Authentication, Detail, PollingOptions, Service, Settings};
use crate::format::{escape_control_characters, format_count, format_duration, format_time_of_day};
use crate::model::{
    Budget, ErrorKind, QuotaSupport, RequestError, ServiceStatistics, StatisticsSource,
};
use crate::time::{DAY, MINUTE};

const MAX_CONCURRENT_CHECKS: usize = 8;
/// How many indexers are tried until one status can be read.
const MAX_STATUS_ATTEMPTS: usize = 5;
/// The alerts that need `/servicestats`.
const STATISTICS_ALERTS: &str = "AzureSearchObjectLimitNearlyFull, AzureSearchStorageNearlyFull";
const FORECAST_ALERTS: &str = "AzureSearchQuotaAtRisk, AzureSearchQuotaRunningOut";

#[derive(Args)]
#[command(next_help_heading = "Options")]
pub struct CheckArguments {
    /// Validate only the settings, and send no request
    #[arg(long)]
    offline: bool,
    /// Also test write access, with a PUT that cannot succeed
    #[arg(long, conflicts_with = "offline")]
    write_access: bool,
}

pub async fn run_check(
    settings: &Settings,
    service_name: Option<&str>,
    arguments: CheckArguments,
) -> Result<(), CliError> {
    let service_count = format_count(settings.services.len(), "service");
    let discovery = if settings.discovery.is_some() {
        ", with discovery"
    } else {
        ""
    };
    print_line(format!("ok    settings: {service_count} listed{discovery}"))?;
    if let Some(identity) = &settings.identity {
        let credential = identity.credential.label();
        print_line(format!("note  Entra ID credential: {credential}"))?;
    }
    if arguments.offline {
        return Ok(());
    }
    let targets = Targets::resolve(settings, service_name).await?;
    let write_access_check = if arguments.write_access {
        WriteAccessCheck::Requested
    } else {
        WriteAccessCheck::Automatic
    };
    let checks = targets.services.iter().map(async |service| {
        let client = targets.create_client(service, settings.polling);
        let mut check = ServiceCheck::new(settings, service, client);
        let update_client = targets.create_update_client(service, settings.polling);
        check
            .check_service(&update_client, write_access_check)
            .await;
        check
    });
    let mut results = stream::iter(checks).buffered(MAX_CONCURRENT_CHECKS);
    let mut failure_count = 0;
    while let Some(check) = results.next().await {
        print_line(check.render_report())?;
        failure_count += usize::from(check.has_failed);
    }
    targets.require_complete_discovery()?;
    if failure_count > 0 {
        let services = format_count(failure_count, "service");
        return Err(CliError::Failed(format!("{services} failed the check")));
    }
    Ok(())
}

/// Sends each type of request once to one service, and collects the report lines.
struct ServiceCheck<'a> {
    settings: &'a Settings,
    service: &'a Service,
    client: Client,
    request_count: u32,
    is_billed: bool,
    has_failed: bool,
    lines: Vec<String>,
}

impl<'a> ServiceCheck<'a> {
    fn new(settings: &'a Settings, service: &'a Service, client: Client) -> Self {
        Self {
            settings,
            service,
            client,
            request_count: 0,
            is_billed: false,
            has_failed: false,
            lines: Vec::new(),
        }
    }

    async fn check_service(&mut self, update_client: &UpdateClient, check: WriteAccessCheck) {
        if let Some(statistics) = self.check_access().await {
            self.report_limitations(&statistics, self.settings.polling);
            self.report_quota(&statistics);
            match check_write_access(self.service, update_client, &statistics, check).await {
                WriteAccessFinding::Allowed(message) => self.add_line("ok", &message),
                WriteAccessFinding::Note(message) => self.add_note(&message),
                WriteAccessFinding::Failure {
                    message,
                    remediation,
                } => self.add_failure(&message, &remediation),
            }
        }
    }

    /// Returns `None` after reporting a failure that leaves the quota unknown.
    async fn check_access(&mut self) -> Option<ServiceStatistics> {
        let statistics = match self
            .send_request(async |client| client.get_statistics().await)
            .await
        {
            Ok(statistics) => Some(statistics),
            Err(error) if error.kind.is_auth_error() => None,
            Err(error) => {
                self.add_request_failure("the service statistics (GET /servicestats)", &error);
                return None;
            }
        };
        let page = match self
            .send_request(async |client| client.list_indexers(None).await)
            .await
        {
            Ok(page) => page,
            Err(error) => {
                self.add_request_failure("the list of indexers (GET /indexers)", &error);
                return statistics;
            }
        };
        let status_statistics = self.check_statuses(&page).await;
        if !self.has_failed {
            self.report_access(&page);
        }
        self.report_unmatched_patterns(&page);
        statistics.or(status_statistics)
    }

    /// Returns the service's values from the first readable status.
    async fn check_statuses(&mut self, page: &IndexerPage) -> Option<ServiceStatistics> {
        if page.definitions.is_empty() {
            return Some(ServiceStatistics {
                quota: None,
                ..ServiceStatistics::from_status(None)
            });
        }
        for definition in page.definitions.iter().take(MAX_STATUS_ATTEMPTS) {
            let name = &definition.name;
            let error = match self
                .send_request(async |client| client.get_status(name).await)
                .await
            {
                Ok(response) => return Some(ServiceStatistics::from_status(response.budget)),
                Err(error) => error,
            };
            let name = escape_control_characters(name);
            self.add_request_failure(
                &format!("the status of indexer {name} (GET search.status)"),
                &error,
            );
            // These would repeat, or take too long, for every indexer.
            if error.kind.is_auth_error() || error.kind == ErrorKind::Timeout {
                break;
            }
        }
        None
    }

    fn report_access(&mut self, page: &IndexerPage) {
        let credential = match self.service.authentication {
            Authentication::Entra => "Entra ID",
            Authentication::Key(_) | Authentication::KeyFile(_) => "an API key",
        };
        let qualifier = if page.next_link.is_some() {
            "at least "
        } else {
            ""
        };
        let indexer_count = format_count(page.definitions.len(), "indexer");
        self.add_line(
            "ok",
            &format!("access with {credential}: {qualifier}{indexer_count}"),
        );
    }

    /// A misspelt pattern is valid, and leaves its indexers at the wrong priority or without a tenant.
    fn report_unmatched_patterns(&mut self, page: &IndexerPage) {
        if page.next_link.is_some() || page.definitions.is_empty() {
            return;
        }
        let options = &self.service.options;
        let iter_names = || page.definitions.iter().map(|definition| &*definition.name);
        for pattern in options
            .policies
            .rules()
            .iter()
            .flat_map(|rule| &rule.indexers)
        {
            if !iter_names().any(|name| pattern.matches(name)) {
                let pattern = escape_control_characters(&pattern.to_string());
                self.add_note(&format!("the policy pattern {pattern} matches no indexer"));
            }
        }
        if options.tenant_pattern.is_some()
            && !iter_names().any(|name| options.get_tenant(name).is_some())
        {
            self.add_note("tenant_pattern matches no indexer");
        }
    }

    fn report_limitations(&mut self, statistics: &ServiceStatistics, polling: PollingOptions) {
        if statistics.source == StatisticsSource::IndexerStatus {
            self.add_note("Reader role: statistics are forbidden, so there is no limit gauge and no other counter");
            self.add_note(&format!(
                "alerts that cannot fire with this role: {STATISTICS_ALERTS}"
            ));
        }
        match polling.detail {
            Detail::Full => {}
            Detail::Auto => self.add_note(
                "detail is auto: the alerts on indexers' runs cannot fire, and above 100 indexers none is read",
            ),
            Detail::Usage => {
                self.add_note("detail is usage: the alerts on indexers' runs cannot fire")
            }
            Detail::Service => self.add_note(&format!(
                "detail is service: {FORECAST_ALERTS} and the alerts on indexers cannot fire"
            )),
        }
        if self.is_billed {
            let minutes = describe_billed_minutes(polling.interval);
            self.add_note(&format!("polling is billed, by the minute: {minutes}"));
        }
    }

    fn report_quota(&mut self, statistics: &ServiceStatistics) {
        match (statistics.quota, statistics.budget) {
            (Some(QuotaSupport::Applies), Some(budget)) => {
                self.add_line("ok", &describe_budget(budget))
            }
            (Some(QuotaSupport::NotReported), _) => {
                let api_version = &self.service.options.api_version;
                self.add_failure(
                    &format!("api_version {api_version} does not report indexer runtime"),
                    describe_unreported_runtime(self.service),
                );
            }
            (Some(_), _) => self.add_note(
                "this tier has no quota: only Serverless and S3 HD do. The other alerts apply",
            ),
            (None, _) => self.add_note("the quota is unknown until the service has an indexer"),
        }
    }

    /// Keeps to `max_requests_per_second`.
    async fn send_request<T>(
        &mut self,
        request: impl AsyncFnOnce(&Client) -> RequestOutcome<T>,
    ) -> Result<T, RequestError> {
        if self.request_count > 0 {
            let delay_seconds = 1.0 / self.service.options.max_requests_per_second;
            tokio::time::sleep(Duration::from_secs_f64(delay_seconds)).await;
        }
        self.request_count += 1;
        let outcome = request(&self.client).await;
        self.is_billed |= outcome.compute_units.is_some();
        outcome.result
    }

    fn add_line(&mut self, label: &str, text: &str) {
        self.lines.push(format!("{label:<5} {text}"));
    }

    fn add_note(&mut self, text: &str) {
        self.add_line("note", text);
    }

    fn add_failure(&mut self, message: &str, remediation: &str) {
        self.add_line("FAIL", message);
        self.add_line("", remediation);
        self.has_failed = true;
    }

    fn add_request_failure(&mut self, request: &str, error: &RequestError) {
        let remediation = describe_remediation(error.kind, self.service, self.settings);
        self.add_failure(&error.to_string(), &remediation);
        // Without a credential, nothing was sent.
        if !matches!(error.kind, ErrorKind::Identity | ErrorKind::KeyFile) {
            self.add_line("", &format!("The request was for {request}."));
        }
    }

    fn render_report(&self) -> String {
        let name = escape_control_characters(&self.service.name);
        let lines = self.lines.join("\n");
        format!("\n{name} ({})\n{lines}", self.service.endpoint)
    }
}

fn describe_budget(budget: Budget) -> String {
    let remaining = budget
        .remaining
        .map_or("an unknown amount".into(), format_duration);
    let limit = budget
        .limit
        .map(|limit| format!(" of {}", format_duration(limit)))
        .unwrap_or_default();
    let reset_time = format_time_of_day(budget.window.end);
    format!("quota: {remaining}{limit} left until {reset_time}")
}

fn describe_billed_minutes(interval: Option<Duration>) -> String {
    let Some(interval) = interval else {
        return "96 minutes on a quiet day, and at most 288".into();
    };
    let minutes = (DAY / interval.as_secs_f64().max(MINUTE)).ceil();
    format!("{minutes} minutes a day; poll_interval = \"auto\" takes about 96")
}
