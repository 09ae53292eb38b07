//! Wildcard patterns for the names of indexers and services.

use std::fmt;
use std::str::FromStr;

use glob::{MatchOptions, Pattern};

use super::ValueError;
use super::parse::parse_non_empty;

/// Twice the longest name that Azure allows.
const MAX_PATTERN_CHARS: usize = 256;
/// No indexer name contains these, so a pattern with one would silently match nothing.
const IMPOSSIBLE_INDEXER_CHARS: &str = "{}()|^$+.,;\\\"' ";

/// A case-insensitive pattern with `*`, `?` and `[a-z]`.
#[derive(Clone, Debug, PartialEq)]
pub struct NamePattern(Pattern);

/// Parses a pattern for indexer names.
impl FromStr for NamePattern {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        if text.contains(|c: char| c.is_whitespace() || IMPOSSIBLE_INDEXER_CHARS.contains(c)) {
            return Err(ValueError::InvalidPattern);
        }
        Self::from_service_pattern(text)
    }
}

impl NamePattern {
    /// Accepts every character, as a service's `name` does.
    pub(super) fn from_service_pattern(text: &str) -> Result<Self, ValueError> {
        if text.chars().count() > MAX_PATTERN_CHARS {
            return Err(ValueError::TooLong {
                max_chars: MAX_PATTERN_CHARS,
            });
        }
        let pattern = Pattern::new(&parse_non_empty(text)?);
        pattern.map(Self).map_err(|_| ValueError::InvalidPattern)
    }

    pub fn matches(&self, name: &str) -> bool {
        let options = MatchOptions {
            case_sensitive: false,
            ..MatchOptions::new()
        };
        self.0.matches_with(name, options)
    }

    pub fn matches_any(patterns: &[Self], name: &str) -> bool {
        patterns.iter().any(|pattern| pattern.matches(name))
    }
}

impl fmt::Display for NamePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
