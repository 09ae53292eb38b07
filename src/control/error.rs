//! Why a schedule was not written.

use crate::azure::update::WriteHazard;
use crate::model::{ErrorKind, RequestError};
use crate::store::StoreError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ChangeError {
    #[error("it no longer exists")]
    Deleted,
    #[error("its schedule has been edited since the plan was made")]
    Edited,
    #[error("a knowledge source created it, and Microsoft advises against editing such an indexer")]
    KnowledgeSource,
    #[error(transparent)]
    Hazard(WriteHazard),
    #[error("the time to which it would be postponed has passed")]
    Expired,
    #[error("the later change set {0} is still in effect; undo that first")]
    LaterChange(i64),
    #[error("cannot read its definition: {0}")]
    Read(RequestError),
    #[error("cannot tell whether a knowledge source created it: {0}")]
    KnowledgeSourceList(RequestError),
    #[error("cannot write its definition: {0}")]
    Write(RequestError),
    #[error("it kept being edited between each read and write: {}", .0.detail)]
    Conflict(RequestError),
    #[error("the change journal cannot be used: {0}")]
    Journal(#[from] StoreError),
    #[error(
        "there is no persistent history store to journal changes in; set state_directory to a writable directory, \
         and history_retention_days above 0"
    )]
    NoPersistentStore,
}

impl ChangeError {
    /// Returns the `reason` label of a failure, or `None` if the indexer was deliberately left alone.
    pub fn failure_label(&self) -> Option<&'static str> {
        match self {
            Self::Read(error) | Self::Write(error) | Self::KnowledgeSourceList(error) => {
                Some(error.kind.label())
            }
            Self::Conflict(_) => Some("conflict"),
            Self::Journal(_) | Self::NoPersistentStore => Some("store"),
            Self::Deleted
            | Self::Edited
            | Self::KnowledgeSource
            | Self::Hazard(_)
            | Self::Expired
            | Self::LaterChange(_) => None,
        }
    }

    /// Whether repeating the change is pointless, although other indexers can be changed.
    pub fn is_specific_to_indexer(&self) -> bool {
        match self {
            Self::Write(error) => error.kind == ErrorKind::Rejected,
            _ => matches!(
                self,
                Self::Deleted | Self::KnowledgeSource | Self::Hazard(_)
            ),
        }
    }

    pub fn remediation(&self) -> Option<&'static str> {
        match self {
            Self::Write(error) if error.kind.is_auth_error() => Some(
                "Writing needs an admin key, or a role with Microsoft.Search/searchServices/indexers/write, such as \
                 Search Service Contributor.",
            ),
            Self::Write(error) if error.kind == ErrorKind::Rejected => Some(
                "Azure's message is withheld, because it can quote secrets in the definition. Save the indexer in \
                 the portal to see it.",
            ),
            Self::Read(error) | Self::Write(error) | Self::KnowledgeSourceList(error) => {
                Some(error.kind.remediation())
            }
            Self::Journal(error) => Some(error.kind.remediation()),
            _ => None,
        }
    }
}
