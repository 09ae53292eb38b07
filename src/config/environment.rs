//! A snapshot of the environment variables.

use config::Map;

use super::parse::strip_quotes;

/// Environment variables with trimmed and unquoted values. An empty variable counts as unset.
#[derive(Clone, Default)]
pub struct Environment(Map<String, String>);

impl Environment {
    pub fn from_process() -> Self {
        std::env::vars_os()
            .map(|(name, value)| (name.display().to_string(), value.display().to_string()))
            .collect()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }
}

impl<N: Into<String>, V: AsRef<str>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        let trimmed = variables
            .into_iter()
            .map(|(name, value)| (name.into(), strip_quotes(value.as_ref()).to_owned()));
        Self(trimmed.filter(|(_, value)| !value.is_empty()).collect())
    }
}
