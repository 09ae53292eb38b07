//! Why a run or its items failed, as a class from a fixed list. Azure's error text can contain
//! customer data, so only the class is kept.

use serde::Serialize;
use strum::{EnumString, IntoStaticStr, VariantArray};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(into = "&'static str")]
#[strum(serialize_all = "snake_case")]
pub enum RunErrorClass {
    Other,
    DataSourceAccess,
    DocumentExtraction,
    SkillFailed,
    SkillTimeout,
    SkillThrottled,
    /// Writing to the index or the knowledge store failed.
    IndexWrite,
    /// Never decoded from a response, because Azure does not document the text. It is inferred from
    /// [`super::ExhaustionPeriods`].
    Quota,
}

impl RunErrorClass {
    /// The value of the `class` label, of the JSON field, and in the store.
    pub fn label(self) -> &'static str {
        self.into()
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Other => "The error is of no known class. The Azure portal shows its text.",
            Self::DataSourceAccess => {
                "The data source cannot be accessed. Check its credentials, firewall and container or table name."
            }
            Self::DocumentExtraction => {
                "Documents cannot be read or parsed. Check their format, size and keys."
            }
            Self::SkillFailed => {
                "A skill failed. Check the skill's endpoint, credentials and inputs."
            }
            Self::SkillTimeout => "A skill timed out. Raise its timeout or lower its batch size.",
            Self::SkillThrottled => {
                "A skill's endpoint is throttling. Raise its rate limit or run fewer indexers at once."
            }
            Self::IndexWrite => {
                "Documents cannot be written to the index or knowledge store. Check the field mappings and free storage."
            }
            Self::Quota => {
                "The run was rejected or cancelled because the service's runtime quota was exhausted."
            }
        }
    }
}
