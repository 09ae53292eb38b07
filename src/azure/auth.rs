//! The credential of one request.

use crate::secret::Secret;

pub enum Auth {
    Key(Secret),
    Token(Secret),
}

impl Auth {
    pub fn secret(&self) -> &Secret {
        match self {
            Self::Key(secret) | Self::Token(secret) => secret,
        }
    }
}
