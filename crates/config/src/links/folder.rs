//! A link's `folder`.

use crate::LocalPath;
use crate::files::writing_keys;

writing_keys! {
    FolderLink {
        /// The folder to write into. It is made if it is missing.
        pub path: LocalPath,
    }
}
