//! JSON decoding with size limits and lenient optional fields. Errors never quote the response.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};
use serde_json::error::Category;
use serde_json::value::RawValue;

use crate::model::{ErrorKind, RequestError};

/// No nesting or string in a smaller body takes significant memory, so it is spared the extra pass.
const MAX_UNCHECKED_BYTES: usize = 64 << 10;
const MAX_DEPTH: usize = 64;
const MAX_STRING_BYTES: usize = 1 << 20;
/// The depth of run warnings and errors. They are skipped without copying, so their strings may have any length.
const SKIPPED_DEPTH: usize = 4;
/// Identifies the error of [`BoundedList`] among serde's errors.
const LIST_LIMIT_MESSAGE: &str = "a list is longer than the limit of";

pub fn decode_json<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, RequestError> {
    match body.trim_ascii_start().first() {
        Some(b'{') => {}
        Some(b'<') => {
            return Err(create_invalid_response_error(
                "the response is an HTML page, not JSON",
            ));
        }
        _ => {
            return Err(create_invalid_response_error(
                "the response is not a JSON object",
            ));
        }
    }
    if body.len() > MAX_UNCHECKED_BYTES {
        check_limits(body)?;
    }
    // serde's own messages quote values, which can be customer data.
    serde_json::from_slice(body).map_err(|error| match error.classify() {
        Category::Data if error.to_string().starts_with(LIST_LIMIT_MESSAGE) => {
            create_size_limit_error(error.to_string())
        }
        Category::Data => create_invalid_response_error(format!(
            "a JSON field is missing or has the wrong type, at {}",
            format_location(&error)
        )),
        Category::Eof => create_invalid_response_error(format!(
            "the JSON is truncated at {}",
            format_location(&error)
        )),
        Category::Syntax | Category::Io => create_invalid_response_error(format!(
            "the JSON is malformed at {}",
            format_location(&error)
        )),
    })
}

pub fn create_invalid_response_error(detail: impl AsRef<str>) -> RequestError {
    RequestError::new(ErrorKind::BadResponse, detail)
}

pub fn create_size_limit_error(detail: impl AsRef<str>) -> RequestError {
    RequestError::new(ErrorKind::TooLarge, detail)
}

fn format_location(error: &serde_json::Error) -> String {
    format!("line {}, column {}", error.line(), error.column())
}

/// Checks nesting depth and string length. serde_json limits neither the depth of the values that it
/// skips nor the length of the strings that it copies, including into its errors.
fn check_limits(mut rest: &[u8]) -> Result<(), RequestError> {
    let mut depth = 0_usize;
    while let [byte, tail @ ..] = rest {
        rest = tail;
        match byte {
            b'"' => {
                let length = find_string_end(rest);
                if length > MAX_STRING_BYTES && depth < SKIPPED_DEPTH {
                    return Err(create_size_limit_error(
                        "a string in the JSON is longer than the limit of 1 MiB",
                    ));
                }
                rest = rest.get(length + 1..).unwrap_or_default();
            }
            b'[' | b'{' if depth == MAX_DEPTH => {
                return Err(create_size_limit_error(format!(
                    "the JSON nests deeper than the limit of {MAX_DEPTH}"
                )));
            }
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

/// Returns the index of the closing quote, or `text.len()` if there is none.
fn find_string_end(text: &[u8]) -> usize {
    let mut length = 0;
    while let Some(offset) = text
        .get(length..)
        .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
    {
        if text[length + offset] == b'"' {
            return length + offset;
        }
        length += offset + 2;
    }
    text.len()
}

/// A non-essential field: `None` if it is absent, null or of another type.
pub struct Lenient<T>(pub Option<T>);

impl<T> Default for Lenient<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Lenient<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = <&RawValue>::deserialize(deserializer)?.get();
        if raw == "null" {
            return Ok(Self(None));
        }
        Ok(Self(serde_json::from_str(raw).ok()))
    }
}

/// A list that fails to deserialize as soon as it exceeds `MAX` entries.
pub struct BoundedList<T, const MAX: usize>(pub Vec<T>);

impl<'de, T: Deserialize<'de>, const MAX: usize> Deserialize<'de> for BoundedList<T, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(BoundedVisitor(PhantomData))
    }
}

struct BoundedVisitor<T, const MAX: usize>(PhantomData<T>);

impl<'de, T: Deserialize<'de>, const MAX: usize> Visitor<'de> for BoundedVisitor<T, MAX> {
    type Value = BoundedList<T, MAX>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = seq.next_element()? {
            if entries.len() == MAX {
                return Err(de::Error::custom(format_args!(
                    "{LIST_LIMIT_MESSAGE} {MAX} entries"
                )));
            }
            entries.push(entry);
        }
        Ok(BoundedList(entries))
    }
}
