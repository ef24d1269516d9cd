//! The keys of sources and links that are files: in a folder, on an SFTP server or in an S3 bucket.
//!
//! They share most keys, which stand side by side with their own. serde's `flatten` would lose the lines of faults and
//! let unknown keys pass, so each group of keys is a macro that adds its fields to a struct.

mod names;
mod reading;
mod s3;
mod sftp;
mod writing;

pub use self::names::{Extension, NamePattern};
pub use self::reading::{FileOrder, Reading};
pub(crate) use self::reading::{default_max_unpacked, default_min_size, reading_keys};
pub use self::s3::{S3Bucket, S3Link, S3Source};
pub use self::sftp::{SftpLink, SftpServer, SftpSource};
pub use self::writing::{LineEnd, Writing};
pub(crate) use self::writing::{default_extension, writing_keys};

/// For a group that stands alone.
macro_rules! no_further_keys {
    ($(#[$doc:meta])* $name:ident { $($fields:tt)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, serde::Deserialize, schemars::JsonSchema)]
        pub struct $name { $($fields)* }
    };
}
use no_further_keys;
