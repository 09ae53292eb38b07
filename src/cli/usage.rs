//! `usage`. It reads only the history store.

use std::io::{self, Write};

use clap::{Args, ValueEnum};
use jiff::civil::Date;

use super::{CliError, print_line};
use crate::config::{ServiceOptions, Settings};
use crate::format::{escape_control_characters, format_date};
use crate::report::usage::{UsageGrouping, UsagePeriod, UsageReport, UsageSource};
use crate::store::{ServiceUsage, Store};
use crate::time::{Clock, DAY, Time};

/// The length of the period when `--from` is not given.
const DEFAULT_DAY_COUNT: f64 = 30.0;

#[derive(Args)]
#[command(next_help_heading = "Options")]
pub struct UsageArguments {
    /// The first UTC day, such as 2027-03-01 [default: 29 days before --to]
    #[arg(long, value_name = "DATE", value_parser = parse_day)]
    from: Option<Time>,
    /// The last UTC day, which is included [default: today]
    #[arg(long, value_name = "DATE", value_parser = parse_day)]
    to: Option<Time>,
    /// What each row stands for [default: tenant if tenant_pattern is set, else indexer]
    #[arg(long, value_name = "GROUP")]
    by: Option<UsageGrouping>,
    #[arg(long, default_value = "table")]
    format: UsageFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum UsageFormat {
    Table,
    Csv,
    Json,
}

#[derive(Debug, thiserror::Error)]
#[error("expected a date such as 2027-03-01, from 1970 on")]
struct InvalidDate;

fn parse_day(text: &str) -> Result<Time, InvalidDate> {
    // `Date`'s own parser would also accept a time and an offset, and ignore them.
    let date = Date::strptime("%Y-%m-%d", text.trim()).map_err(|_| InvalidDate)?;
    let seconds = date
        .duration_since(Date::constant(1970, 1, 1))
        .as_secs_f64();
    if seconds < 0.0 {
        return Err(InvalidDate);
    }
    Ok(Time::from_unix_seconds(seconds))
}

pub async fn run_usage(
    settings: &Settings,
    service_name: Option<&str>,
    arguments: UsageArguments,
) -> Result<(), CliError> {
    if settings.history.retention_days == 0 {
        return Err(CliError::Usage(
            "usage reads the history, which history_retention_days = 0 turns off".into(),
        ));
    }
    let grouping = select_grouping(settings, arguments.by)?;
    let store = match Store::open_existing(&settings.history).await? {
        Some(store) => store,
        None => {
            print_warning(
                "there is no history file yet; run serve or status first, with the same state_directory",
            );
            Store::open_in_memory()
        }
    };
    let now = store.find_latest_time(Clock::default().now().time).await?;
    let period = select_period(&arguments, now)?;
    let stored = store.load_usage(period.to_elapsed_range()).await?;
    let report = UsageReport::new(
        select_services(settings, service_name, stored)?,
        period,
        grouping,
    );
    match arguments.format {
        UsageFormat::Table => print_line(report.render_table())?,
        UsageFormat::Json => {
            print_line(serde_json::to_string_pretty(&report).expect("the report is plain data"))?
        }
        UsageFormat::Csv => {
            print_line(report.render_csv().trim_end())?;
            for line in report.describe_gaps() {
                print_warning(&line);
            }
        }
    }
    Ok(())
}

fn print_warning(text: &str) {
    let _ = writeln!(io::stderr(), "warning: {text}");
}

fn select_grouping(
    settings: &Settings,
    requested: Option<UsageGrouping>,
) -> Result<UsageGrouping, CliError> {
    let discovery_options = settings
        .discovery
        .iter()
        .map(|discovery| &discovery.options);
    let mut all_options = settings
        .services
        .iter()
        .map(|service| &service.options)
        .chain(discovery_options);
    let has_tenants = all_options.any(|options| options.tenant_pattern.is_some());
    match requested {
        Some(UsageGrouping::Tenant) if !has_tenants => Err(CliError::Usage(
            r"--by tenant needs the setting tenant_pattern, such as '^(tenant-\d+)-'".into(),
        )),
        Some(grouping) => Ok(grouping),
        None if has_tenants => Ok(UsageGrouping::Tenant),
        None => Ok(UsageGrouping::Indexer),
    }
}

fn select_period(arguments: &UsageArguments, now: Time) -> Result<UsagePeriod, CliError> {
    let last_day = arguments.to.unwrap_or(now.floor(DAY));
    let first_day = arguments
        .from
        .unwrap_or(last_day - (DEFAULT_DAY_COUNT - 1.0) * DAY);
    if first_day > last_day {
        let [first_date, last_date] = [first_day, last_day].map(format_date);
        return Err(CliError::Usage(format!(
            "--from {first_date} is after the last day, {last_date}"
        )));
    }
    Ok(UsagePeriod {
        first_day,
        last_day,
        now,
    })
}

/// The configured services, and with discovery every other stored one, since listing those would need a request.
fn select_services<'a>(
    settings: &'a Settings,
    service_name: Option<&str>,
    mut stored: Vec<ServiceUsage>,
) -> Result<Vec<UsageSource<'a>>, CliError> {
    let create_source = |name: String, options: &'a ServiceOptions, usage| UsageSource {
        name,
        options,
        usage,
    };
    let mut sources = Vec::new();
    for service in &settings.services {
        let endpoint = service.endpoint.to_string();
        let index = stored.iter().position(|usage| usage.endpoint == endpoint);
        let usage = index.map_or_default(|index| stored.swap_remove(index));
        sources.push(create_source(service.name.clone(), &service.options, usage));
    }
    if let Some(discovery) = &settings.discovery {
        sources.extend(
            stored
                .into_iter()
                .map(|usage| create_source(usage.name.clone(), &discovery.options, usage)),
        );
    }
    sources.sort_by(|first, second| first.name.cmp(&second.name));

    if let Some(name) = service_name {
        let names: Vec<_> = sources.iter().map(|source| source.name.clone()).collect();
        sources.retain(|source| source.name.eq_ignore_ascii_case(name));
        if sources.is_empty() {
            let message = format!(
                "no service is named {name}; the services are {}",
                names.join(", ")
            );
            return Err(CliError::Usage(escape_control_characters(&message)));
        }
    }
    Ok(sources)
}
