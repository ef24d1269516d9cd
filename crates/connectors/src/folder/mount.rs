//! Folders that may lie on a share. An unmounted share leaves a local folder in its place, which must not be used.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Makes a folder that is missing, unless it seems to be missing because its share is.
///
/// It goes by a note of the folder's surroundings, which lies in `data_dir` and so belongs to this host.
#[derive(Debug, Clone)]
pub struct MountGuard {
    folder: PathBuf,
    note: PathBuf,
    /// As noted, once that has been read.
    known: Option<Vec<Level>>,
}

/// The folder or one above it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Level {
    inode: u64,
    is_mount_point: bool,
}

impl MountGuard {
    pub fn new(folder: &Path, data_dir: &Path) -> Self {
        let name = &heptad_access::hash(&folder.to_string_lossy())[..16];
        Self { folder: folder.to_owned(), note: data_dir.join("folders").join(name), known: None }
    }

    /// Call it before each use of the folder. It blocks.
    pub fn ensure(&mut self) -> io::Result<()> {
        let known = self.known.get_or_insert_with(|| read_note(&self.note));
        let found = levels(&self.folder);
        if found == *known && !found.is_empty() {
            return Ok(());
        }
        if is_unmounted(known, &found) {
            // Read anew next time, so that deleting the note takes effect.
            self.known = None;
            return Err(io::Error::other(format!(
                "its share seems to be unmounted; mount it or, if the folder is meant to be here, delete {}",
                self.note.display()
            )));
        }
        fs::create_dir_all(&self.folder)?;
        *known = levels(&self.folder);
        // Without a `data_dir` to write to, it guards until the next start.
        let _ = write_note(&self.note, known);
        Ok(())
    }
}

/// From the root down, as far as they exist.
fn levels(folder: &Path) -> Vec<Level> {
    let mut paths = Vec::from_iter(folder.ancestors());
    paths.reverse();
    let mut device = None;
    let level = |metadata: fs::Metadata| Level {
        inode: metadata.ino(),
        is_mount_point: device.replace(metadata.dev()).is_some_and(|above| above != metadata.dev()),
    };
    paths.into_iter().map_while(|path| path.metadata().ok()).map(level).collect()
}

fn is_unmounted(known: &[Level], found: &[Level]) -> bool {
    let lost_a_mount = known.iter().zip(found).any(|(was, is)| was.is_mount_point && !is.is_mount_point);
    let Some(gone) = known.get(found.len()..).filter(|gone| !gone.is_empty()) else { return lost_a_mount };
    // A folder that someone deleted is made again, in the very folder that it was in.
    let has_other_parent = found.last().is_some_and(|is| is.inode != known[found.len() - 1].inode);
    lost_a_mount || has_other_parent || gone.iter().any(|was| was.is_mount_point)
}

fn read_note(note: &Path) -> Vec<Level> {
    let level = |line: &str| {
        let (inode, is_mount_point) = line.split_once(' ')?;
        Some(Level { inode: inode.parse().ok()?, is_mount_point: is_mount_point.parse().ok()? })
    };
    fs::read_to_string(note).unwrap_or_default().lines().map_while(level).collect()
}

fn write_note(note: &Path, levels: &[Level]) -> io::Result<()> {
    note.parent().map(fs::create_dir).into_iter().for_each(drop);
    let lines = levels.iter().map(|level| format!("{} {}\n", level.inode, level.is_mount_point));
    fs::write(note, String::from_iter(lines))
}

/// Makes the names in a folder durable. Some network file systems do so unasked, and refuse the call.
pub fn sync(folder: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, Unsupported};
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported) => Ok(()),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deleted_folder_is_made_again_but_not_in_a_bare_mount_point() {
        let site = tempfile::tempdir().unwrap();
        let (share, folder) = (site.path().join("share"), site.path().join("share/a/out"));
        let guard = || MountGuard::new(&folder, site.path());
        guard().ensure().unwrap();
        fs::remove_dir_all(share.join("a")).unwrap();
        guard().ensure().unwrap();

        fs::rename(&share, site.path().join("away")).unwrap();
        fs::create_dir(&share).unwrap();
        assert!(guard().ensure().unwrap_err().to_string().contains("unmounted"));
        assert!(!folder.exists());

        fs::remove_dir_all(site.path().join("folders")).unwrap();
        guard().ensure().unwrap();
    }

    #[test]
    fn a_folder_that_was_a_mount_point_must_stay_one() {
        let level = |inode, is_mount_point| Level { inode, is_mount_point };
        let known = [level(2, false), level(1, true)];
        assert!(is_unmounted(&known, &[level(2, false), level(77, false)]));
        assert!(is_unmounted(&known, &[level(2, false)]));
        assert!(!is_unmounted(&known, &[level(2, false), level(5, true)]));
    }

    #[test]
    fn a_file_system_that_cannot_sync_a_folder_is_no_fault() {
        assert!(File::open("/proc").unwrap().sync_all().is_err());
        sync(Path::new("/proc")).unwrap();
    }
}
