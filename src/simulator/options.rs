//! The tier, and one option for each behaviour that Microsoft does not document.

use crate::time::DAY;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tier {
    /// S3 HD, with a quota of this many seconds per day.
    Quota(f64),
    /// Also has a quota. Responses report their compute units, and lists require pagination.
    Serverless(f64),
    NoQuota,
}

impl Tier {
    pub fn limit(self) -> Option<f64> {
        match self {
            Self::Quota(limit) | Self::Serverless(limit) => Some(limit),
            Self::NoQuota => None,
        }
    }
}

/// When a run's duration is added to the counters. The quota is enforced on the counters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ChargingMode {
    Continuous,
    /// At every multiple of this many seconds, and when the run ends.
    Steps(f64),
    AtEnd,
}

impl ChargingMode {
    pub const ALL: [Self; 3] = [Self::Continuous, Self::Steps(300.0), Self::AtEnd];
}

/// Which window is charged for a run that spans the reset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MidnightAttribution {
    Split,
    StartDay,
    EndDay,
}

impl MidnightAttribution {
    pub const ALL: [Self; 3] = [Self::Split, Self::StartDay, Self::EndDay];
}

/// How usage is rounded to the whole seconds that Azure reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Down,
    Nearest,
    /// Each run is charged a whole number of seconds, so short runs cost more than the sum of
    /// their durations.
    EachRunUp,
}

impl Rounding {
    pub const ALL: [Self; 3] = [Self::Down, Self::Nearest, Self::EachRunUp];
}

#[derive(Clone, Debug, PartialEq)]
pub struct SimulatorOptions {
    pub tier: Tier,
    pub charging: ChargingMode,
    pub midnight: MidnightAttribution,
    pub rounding: Rounding,
    /// Whether `remainingSeconds` can be negative and `usedSeconds` can exceed the limit.
    pub shows_overdraft: bool,
    /// Seconds after 00:00 for which the previous window is still reported, charged and enforced.
    pub reset_lag: f64,
    /// Whether a deleted indexer's usage stays in the service's total.
    pub keeps_deleted_time: bool,
    /// Whether rejected and cancelled runs count as failures for the schedule backoff.
    pub quota_causes_back_off: bool,
    /// Whether re-enabling an indexer sets its `startTime`, or restarts the schedule without a trace.
    pub rewrites_start_on_enable: bool,
    /// Whether a run in progress is in the history, or only in `lastResult`.
    pub lists_run_in_progress: bool,
    /// The `errorMessage` of a rejected or cancelled run.
    pub quota_failure_text: String,
    pub default_page_size: usize,
    /// Whether moving the `startTime` of an existing indexer into the future stops its runs until then.
    /// If false, it sets only the phase. [`Self::random`] leaves it true.
    pub obeys_future_start: bool,
}

impl Default for SimulatorOptions {
    fn default() -> Self {
        Self {
            tier: Tier::Quota(DAY),
            charging: ChargingMode::Continuous,
            midnight: MidnightAttribution::Split,
            rounding: Rounding::Down,
            shows_overdraft: false,
            reset_lag: 0.0,
            keeps_deleted_time: true,
            quota_causes_back_off: true,
            rewrites_start_on_enable: false,
            lists_run_in_progress: false,
            quota_failure_text: "The service has used all of today's indexer runtime.".into(),
            default_page_size: 50,
            obeys_future_start: true,
        }
    }
}

impl SimulatorOptions {
    pub fn with_limit(seconds: f64) -> Self {
        Self {
            tier: Tier::Quota(seconds),
            ..Self::default()
        }
    }

    /// Samples every undocumented behaviour from `seed`, on the default tier.
    pub fn random(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self {
            charging: ChargingMode::ALL[rng.usize(..3)],
            midnight: MidnightAttribution::ALL[rng.usize(..3)],
            rounding: Rounding::ALL[rng.usize(..3)],
            shows_overdraft: rng.bool(),
            reset_lag: [0.0, 20.0, 300.0][rng.usize(..3)],
            keeps_deleted_time: rng.bool(),
            quota_causes_back_off: rng.bool(),
            lists_run_in_progress: rng.bool(),
            default_page_size: [7, 50, 1_000][rng.usize(..3)],
            rewrites_start_on_enable: rng.bool(),
            ..Self::default()
        }
    }
}
