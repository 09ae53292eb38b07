//! Classifies a run's errors. The text is searched in place, as raw JSON, and is never kept.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};
use serde_json::value::RawValue;
use strum::VariantArray;

use super::json::Lenient;
use crate::model::RunErrorClass;

/// Keywords are searched for in this many leading bytes of a text, which can be megabytes long.
const MAX_SEARCHED_BYTES: usize = 2_048;
/// Later entries of `errors` are skipped.
const MAX_CLASSIFIED_ERRORS: usize = 20;

const THROTTLING_KEYWORDS: &[&str] = &[
    "toomanyrequests",
    "too many requests",
    "rate limit",
    "throttl",
];
const TIMEOUT_KEYWORDS: &[&str] = &["within the time limit", "timed out"];
const EXTRACTION_KEYWORDS: &[&str] = &[
    "could not read",
    "could not extract",
    "could not parse",
    "document key",
];
const INDEX_WRITE_KEYWORDS: &[&str] = &["search index", "output field", "storage quota"];
const DATA_SOURCE_KEYWORDS: &[&str] = &[
    "data source",
    "datasource",
    "credential",
    "connection string",
    "not authorized",
    "login failed",
    "firewall",
    "container",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireItemError<'a> {
    #[serde(borrow)]
    name: Option<&'a RawValue>,
    error_message: Option<&'a RawValue>,
    details: Option<&'a RawValue>,
}

/// The most frequent known class among the item `errors`, else the class of the run's `error_message`.
pub fn classify_run_error(
    error_message: Option<&RawValue>,
    errors: Option<&RawValue>,
) -> RunErrorClass {
    let item_class = errors.and_then(|errors| errors.deserialize_seq(ClassCounter).ok()?);
    item_class.unwrap_or_else(|| {
        let text = normalize_text(error_message);
        // A failure of the whole run that names a skill is still the skill's.
        if !text.contains("skill") && contains_any(&text, DATA_SOURCE_KEYWORDS) {
            RunErrorClass::DataSourceAccess
        } else {
            classify_message(&text)
        }
    })
}

fn classify_item_error(error: &WireItemError) -> RunErrorClass {
    let text = normalize_text(error.error_message) + &normalize_text(error.details);
    // `name` is `Category.Subcategory.` followed by the customer's own names.
    let category = error
        .name
        .and_then(|name| name.get().strip_prefix('"')?.split(['.', '"']).next());
    match category {
        Some("DocumentExtraction") => RunErrorClass::DocumentExtraction,
        Some("Enrichment") => classify_skill_error(&text),
        Some("Projection") => RunErrorClass::IndexWrite,
        _ => classify_message(&text),
    }
}

fn classify_message(text: &str) -> RunErrorClass {
    if text.contains("skill") {
        classify_skill_error(text)
    } else if contains_any(text, INDEX_WRITE_KEYWORDS) {
        RunErrorClass::IndexWrite
    } else if contains_any(text, EXTRACTION_KEYWORDS) {
        RunErrorClass::DocumentExtraction
    } else {
        RunErrorClass::Other
    }
}

fn classify_skill_error(text: &str) -> RunErrorClass {
    if contains_any(text, THROTTLING_KEYWORDS) {
        RunErrorClass::SkillThrottled
    } else if contains_any(text, TIMEOUT_KEYWORDS) {
        RunErrorClass::SkillTimeout
    } else {
        RunErrorClass::SkillFailed
    }
}

/// The start of `value`, in lower case.
fn normalize_text(value: Option<&RawValue>) -> String {
    let text = value.map_or("", RawValue::get);
    text[..text.floor_char_boundary(MAX_SEARCHED_BYTES)].to_ascii_lowercase()
}

fn contains_any(text: &str, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| text.contains(keyword))
}

/// Visits a list of item errors, and returns the most frequent class except `Other`.
struct ClassCounter;

impl<'de> Visitor<'de> for ClassCounter {
    type Value = Option<RunErrorClass>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut errors: A) -> Result<Self::Value, A::Error> {
        let mut counts = [0_usize; RunErrorClass::VARIANTS.len()];
        for _ in 0..MAX_CLASSIFIED_ERRORS {
            let Some(Lenient(error)) = errors.next_element::<Lenient<WireItemError>>()? else {
                break;
            };
            counts[classify_item_error(&error.unwrap_or_default()) as usize] += 1;
        }
        while errors.next_element::<serde::de::IgnoredAny>()?.is_some() {}
        let classes = RunErrorClass::VARIANTS.iter().copied();
        Ok(classes
            .filter(|&class| class != RunErrorClass::Other && counts[class as usize] > 0)
            .max_by_key(|&class| counts[class as usize]))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::value::to_raw_value;
    use serde_json::{Value, json};

    use super::*;

    fn classify_json(error_message: &Value, errors: &Value) -> &'static str {
        let [error_message, errors] =
            [error_message, errors].map(|value| to_raw_value(value).unwrap());
        classify_run_error(Some(&error_message), Some(&errors)).label()
    }

    #[test]
    fn item_errors_classify_by_category_and_details() {
        for (error, expected) in [
            (
                json!({"name": "DocumentExtraction.azureblob.skills"}),
                "document_extraction",
            ),
            (
                json!({"name": "Enrichment.WebApiSkill.a", "statusCode": 400, "details": "status: 'TooManyRequests'"}),
                "skill_throttled",
            ),
            (
                json!({"name": "Enrichment.WebApiSkill.a", "errorMessage": "Skill did not execute within the time limit."}),
                "skill_timeout",
            ),
            (
                json!({"name": "Enrichment.OcrSkill.a", "errorMessage": "The service for skill 'a' has been throttled"}),
                "skill_throttled",
            ),
            (
                json!({"name": "Enrichment.WebApiSkill.a", "details": null}),
                "skill_failed",
            ),
            (
                json!({"name": "Projection.SearchIndex.MergeOrUpload.a"}),
                "index_write",
            ),
            (
                json!({"errorMessage": "Document key cannot be missing or empty."}),
                "document_extraction",
            ),
            (
                json!({"name": 7, "errorMessage": "é".repeat(MAX_SEARCHED_BYTES)}),
                "other",
            ),
            (json!("text"), "other"),
        ] {
            assert_eq!(
                classify_json(&Value::Null, &json!([error])),
                expected,
                "{error:.100}"
            );
        }
    }

    #[test]
    fn most_frequent_item_class_wins_in_long_list() {
        let mut errors = vec![json!({"name": "Projection.a"}), json!({})];
        errors.extend(vec![
            json!({"name": "Enrichment.a"});
            2 * MAX_CLASSIFIED_ERRORS
        ]);
        assert_eq!(
            classify_json(&json!("Bad credentials"), &json!(errors)),
            "skill_failed"
        );
    }

    #[test]
    fn run_message_decides_without_item_errors() {
        for errors in [json!([]), Value::Null, json!({"a": 1})] {
            assert_eq!(
                classify_json(&json!("Credentials have expired."), &errors),
                "data_source_access"
            );
            assert_eq!(
                classify_json(&json!("The skill's credential is invalid."), &errors),
                "skill_failed"
            );
            assert_eq!(classify_json(&json!(7), &errors), "other");
        }
    }
}
