//! A source's `folder`.

use crate::LocalPath;
use crate::files::reading_keys;

reading_keys! {
    FolderSource {
        pub path: LocalPath,
        /// Where finished files go, in place of being deleted.
        pub archive: Option<LocalPath>,
    }
}
