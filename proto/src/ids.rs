//! Identifiers that cannot be mistaken for each other.

use std::fmt;
use std::str::FromStr;

use bytes::Bytes;
use uuid::Uuid;

/// Text or bytes that are no UUID.
#[derive(Debug, thiserror::Error)]
#[error("not a valid id")]
pub struct InvalidId(#[from] uuid::Error);

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub Uuid);

        impl $name {
            /// A new id, which sorts after those that this process made before.
            pub fn fresh() -> Self {
                Self(Uuid::now_v7())
            }
        }

        impl From<$name> for Bytes {
            fn from(id: $name) -> Bytes {
                Bytes::copy_from_slice(id.0.as_bytes())
            }
        }

        impl TryFrom<&Bytes> for $name {
            type Error = InvalidId;

            fn try_from(bytes: &Bytes) -> Result<Self, InvalidId> {
                Ok(Self(Uuid::from_slice(bytes)?))
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                Ok(Self(text.trim().parse()?))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    };
}

id! {
    /// One acceptance of a message.
    ReceiptId
}
id! {
    /// A row of `HL7Data`, which duplicates share. Not the sender's control id.
    MessageId
}
