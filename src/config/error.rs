//! Validation errors. No message quotes the invalid value, which may be a misplaced secret.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::EndpointError;
use crate::secret::{InvalidSecret, SecretFileError};

/// Every error in the settings, each a single line that starts with its key.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("invalid settings:\n  {}", .0.join("\n  "))]
pub struct ConfigErrors(pub Vec<String>);

/// Why one value is invalid. The caller prefixes the message with the key.
#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("is empty; give it a value or remove it")]
    Empty,
    #[error("must be a duration of up to 30 days, such as 90s, 5m or 2h")]
    InvalidDuration,
    #[error("must be at least {}s", .0.as_secs_f64())]
    DurationTooShort(Duration),
    #[error("must be a number from {} to {}", .0.start(), .0.end())]
    OutOfRange(RangeInclusive<f64>),
    #[error("must be a whole number from 0 to {max}")]
    InvalidCount { max: u32 },
    #[error("must be a duration from 5m to 24h, the intervals that Azure allows")]
    InvalidScheduleInterval,
    #[error("is longer than the limit of {max_chars} characters")]
    TooLong { max_chars: usize },
    #[error("is not a valid regular expression: {0}")]
    InvalidRegex(regex_lite::Error),
    #[error(r"must have a group in parentheses for the tenant, as in '^(tenant-\d+)-'")]
    MissingTenantGroup,
    #[error("starts with ~ or a variable, which is not expanded; give the full path")]
    UnexpandedPath,
    #[error("the key is enclosed in quotes; remove them")]
    QuotedKey,
    #[error(
        "the key is an unexpanded variable, placeholder or Key Vault reference; give the admin key itself"
    )]
    PlaceholderKey,
    #[error("must be one of {}", .0.join(", "))]
    UnknownVariant(&'static [&'static str]),
    /// For a setting that also accepts `auto`.
    #[error("{0}, or auto")]
    NotAuto(Box<Self>),
    #[error("must be an IP address and a port, such as 127.0.0.1:18640 or [::]:18640")]
    InvalidSocketAddress,
    #[error(r#"must be a list of patterns with *, ? and [a-z], such as ["tenant-*", "docs"]"#)]
    InvalidPattern,
    #[error("must be one line of at most {max_chars} characters")]
    InvalidName { max_chars: usize },
    #[error("must be a version such as {example}")]
    InvalidApiVersion { example: &'static str },
    #[error("must contain subscription IDs, not names; `az account list -o table` shows them")]
    InvalidSubscription,
    #[error("must contain entries of the form SUBSCRIPTION-ID/GROUP-NAME")]
    InvalidResourceGroup,
    #[error("{variable} is not set, or is empty; set it to an admin key")]
    UnsetKeyVariable { variable: String },
    #[error("the key {0}")]
    InvalidKey(InvalidSecret),
    #[error("cannot be set together with {other_key}; remove one")]
    Conflict { other_key: &'static str },
    #[error("must be a single value, not a list or a table")]
    ExpectedScalar,
    #[error(r#"must be a table such as {{ team = "search" }}"#)]
    ExpectedMap,
    #[error("must be a table: [{key}]")]
    ExpectedTable { key: &'static str },
    #[error("must be a list of tables: start each with [[{key}]]")]
    ExpectedTableArray { key: &'static str },
    #[error(transparent)]
    Endpoint(#[from] EndpointError),
    #[error(transparent)]
    SecretFile(#[from] SecretFileError),
}
