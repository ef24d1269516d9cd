//! A source's `folder`.

use crate::LocalPath;
use crate::files::reading_keys;

reading_keys! {
    FolderSource {
        /// The folder to take files from. It is made if it is missing.
        pub path: LocalPath,
        /// Where finished files go, in place of being deleted.
        pub archive: Option<LocalPath>,
    }
}
