//! Reads one table of settings key by key, and collects every error instead of stopping at the first.

use std::cell::RefCell;
use std::fmt::Display;

use config::{Map, Value, ValueKind};

use super::ValueError;
use crate::format::escape_control_characters;
use crate::secret::may_be_secret;

/// Each `read_*` method consumes its key. It records an invalid value as an error and treats it as absent.
pub struct TableReader<'a> {
    /// What precedes a key in a message, such as `services[0].`.
    key_prefix: String,
    unread_entries: Map<String, Value>,
    known_keys: Vec<&'static str>,
    /// The keys of the enclosing table. TOML assigns a line appended to the file to the last table
    /// header, so these get a specific error message.
    parent_keys: Vec<&'static str>,
    errors: &'a RefCell<Vec<String>>,
}

impl<'a> TableReader<'a> {
    /// Creates the reader of the top-level table.
    pub fn new(entries: Map<String, Value>, errors: &'a RefCell<Vec<String>>) -> Self {
        Self {
            key_prefix: String::new(),
            unread_entries: entries,
            known_keys: Vec::new(),
            parent_keys: Vec::new(),
            errors,
        }
    }

    fn create_child(&self, key_prefix: String, entries: Map<String, Value>) -> Self {
        Self {
            key_prefix,
            parent_keys: self.known_keys.clone(),
            ..Self::new(entries, self.errors)
        }
    }

    pub fn report_error(&self, key: &str, message: impl Display) {
        let line = format!("{}{key}: {message}", self.key_prefix);
        self.errors
            .borrow_mut()
            .push(escape_control_characters(&line));
    }

    /// Returns the value of `result`, or records its error under `key`.
    pub fn ok_or_report<T>(&self, key: &str, result: Result<T, impl Display>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.report_error(key, error);
                None
            }
        }
    }

    /// Whether `key` is present and has not been read yet.
    pub fn contains_key(&self, key: &str) -> bool {
        self.unread_entries.contains_key(key)
    }

    /// Reads a scalar. `parse` gets a string, so that `60` in the file and in the environment are equal.
    pub fn read_value<T>(
        &mut self,
        key: &'static str,
        parse: impl FnOnce(&str) -> Result<T, ValueError>,
    ) -> Option<T> {
        self.take_entry(key, |value| parse(&convert_to_string(value)?))
    }

    /// Reads a list. A scalar is a list of one item.
    pub fn read_list<T>(
        &mut self,
        key: &'static str,
        parse: impl Fn(&str) -> Result<T, ValueError>,
    ) -> Vec<T> {
        let items = self.take_entry(key, |value| Ok(convert_to_list(value)));
        items
            .into_iter()
            .flatten()
            .map(|item| parse(&convert_to_string(item)?))
            .filter_map(|result| self.ok_or_report(key, result))
            .collect()
    }

    /// Like [`Self::read_list`], for a key where `[]` could mean either "none" or "all".
    pub fn read_non_empty_list<T>(
        &mut self,
        key: &'static str,
        parse: impl Fn(&str) -> Result<T, ValueError>,
    ) -> Vec<T> {
        let kind = self.unread_entries.get(key).map(|value| &value.kind);
        if matches!(kind, Some(ValueKind::Array(items)) if items.is_empty()) {
            self.report_error(key, "must not be an empty list");
        }
        self.read_list(key, parse)
    }

    /// Reads a table of scalars as pairs sorted by name.
    pub fn read_map(&mut self, key: &'static str) -> Vec<(String, String)> {
        let pairs = self.take_entry(key, |value| {
            let entries = value.into_table().map_err(|_| ValueError::ExpectedMap)?;
            entries
                .into_iter()
                .map(|(name, value)| Ok((name, convert_to_string(value)?)))
                .collect()
        });
        let mut pairs: Vec<_> = pairs.unwrap_or_default();
        pairs.sort();
        pairs
    }

    pub fn read_table(&mut self, key: &'static str) -> Option<Self> {
        let entries = self.take_entry(key, |value| {
            value
                .into_table()
                .map_err(|_| ValueError::ExpectedTable { key })
        })?;
        Some(self.create_child(format!("{key}."), entries))
    }

    pub fn read_table_array(&mut self, key: &'static str) -> Vec<Self> {
        let tables: Option<Vec<_>> = self.take_entry(key, |value| {
            value
                .into_array()
                .and_then(|items| items.into_iter().map(Value::into_table).collect())
                .map_err(|_| ValueError::ExpectedTableArray { key })
        });
        tables
            .into_iter()
            .flatten()
            .enumerate()
            .map(|(index, entries)| self.create_child(format!("{key}[{index}]."), entries))
            .collect()
    }

    /// Records an error for each key that was not read.
    pub fn reject_unknown_keys(self) {
        let mut unknown_entries: Vec<_> = self.unread_entries.iter().collect();
        unknown_entries.sort_by_key(|&(key, _)| key);
        for (key, value) in unknown_entries {
            let printable_key = if may_be_secret(key) {
                "(redacted key name)"
            } else {
                key
            };
            self.report_error(printable_key, self.describe_unknown_key(key, value));
        }
    }

    fn describe_unknown_key(&self, key: &str, value: &Value) -> String {
        if key == "api_key" {
            "unknown key; this file must not contain API keys: use api_key_file or api_key_env"
                .to_owned()
        } else if self.parent_keys.contains(&key) {
            "is a top-level key; move it above the first [table]".to_owned()
        } else {
            let origin = format_origin(value);
            let known_keys = self.known_keys.join(", ");
            format!("unknown key{origin}; the keys here are {known_keys}")
        }
    }

    fn take_entry<T>(
        &mut self,
        key: &'static str,
        parse: impl FnOnce(Value) -> Result<T, ValueError>,
    ) -> Option<T> {
        self.known_keys.push(key);
        let value = self.unread_entries.remove(key)?;
        let origin = format_origin(&value);
        let result = parse(value).map_err(|error| format!("{error}{origin}"));
        self.ok_or_report(key, result)
    }
}

/// Names the environment variable or flag that set `value`. Empty for a value from the file.
fn format_origin(value: &Value) -> String {
    value
        .origin()
        .map(|origin| format!(" (set in {origin})"))
        .unwrap_or_default()
}

fn convert_to_string(value: Value) -> Result<String, ValueError> {
    match value.into_string() {
        Ok(text) => Ok(text.trim().to_owned()),
        Err(_) => Err(ValueError::ExpectedScalar),
    }
}

fn convert_to_list(value: Value) -> Vec<Value> {
    match value.kind {
        ValueKind::Array(items) => items,
        _ => vec![value],
    }
}
