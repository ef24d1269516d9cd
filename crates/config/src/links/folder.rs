//! A link's `folder`.

use crate::LocalPath;
use crate::files::writing_keys;

writing_keys! {
    FolderLink {
        pub path: LocalPath,
    }
}
