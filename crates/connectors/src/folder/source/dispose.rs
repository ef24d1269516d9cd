//! What becomes of a file once all its messages are accepted.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::thread;

use heptad_config::sources::FolderSource;
use heptad_runtime::failpoint;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use uuid::Uuid;

use super::claim::Claim;
use super::{Attempt, Error, sync_folder};
use crate::files::selection::{Entry, KEPT_ASIDE, Stamp};

/// Leaves room for a suffix within the 255 bytes of a name.
const MAX_STEM_BYTES: usize = 180;

/// A removal mostly waits for the disk or the share, so many small files go side by side.
const MAX_THREADS: usize = 8;
const LEAST_FILES_PER_THREAD: usize = 16;

#[derive(Debug, PartialEq, Eq)]
pub enum Disposal {
    Gone,
    KeptAside(String),
    /// It stays claimed, to be read again.
    Changed,
}

/// Takes each file with the reason to keep it, if there is one. One that fails stays claimed, and gives the same
/// receipts again.
pub fn dispose_all(
    settings: &FolderSource,
    claim: &Claim,
    files: &[(&Entry, Option<&str>)],
) -> Vec<Result<Disposal, Error>> {
    let in_turn = |share: &[(&Entry, Option<&str>)]| {
        Vec::from_iter(share.iter().map(|(file, keep_because)| dispose(settings, claim, file, *keep_because)))
    };
    let mut shares = files.chunks(files.len().div_ceil(MAX_THREADS).max(LEAST_FILES_PER_THREAD));
    let own = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let others = Vec::from_iter(shares.map(|share| scope.spawn(move || in_turn(share))));
        let others =
            others.into_iter().flat_map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic)));
        in_turn(own).into_iter().chain(others).collect()
    })
}

fn dispose(
    settings: &FolderSource,
    claim: &Claim,
    file: &Entry,
    keep_because: Option<&str>,
) -> Result<Disposal, Error> {
    let (path, subfolder) =
        (claim.path.join(&file.name), Path::new(&file.name).parent().unwrap_or(Path::new("")));
    if Stamp::from(fs::metadata(&path).to("examine", &path)?) != file.stamp {
        return Ok(Disposal::Changed);
    }
    if let Some(reason) = keep_because {
        let kept = move_into(&settings.path.join(KEPT_ASIDE).join(subfolder), &path)?;
        let note = kept.with_file_name(format!(
            "{}.reason",
            shortened(&kept.file_name().unwrap_or_default().to_string_lossy(), 240)
        ));
        fs::write(&note, format!("{reason}\n")).to("write", &note)?;
        return Ok(Disposal::KeptAside(reason.to_owned()));
    }
    match &settings.archive {
        Some(archive) => {
            _ = move_into(
                &archive.join(jiff::ZonedDateTime::now().date().to_string()).join(subfolder),
                &path,
            )?
        }
        None => fs::remove_file(&path).to("remove", &path)?,
    }
    failpoint("ingest.file_removed");
    Ok(Disposal::Gone)
}

/// Moves a file into `folder`, under another name if its own is taken. Returns where it went.
fn move_into(folder: &Path, file: &Path) -> Result<PathBuf, Error> {
    fs::create_dir_all(folder).to("create", folder)?;
    let mut target = folder.join(file.file_name().unwrap_or_default());
    let mut moved = move_unless_taken(file, folder, &target);
    if moved.as_ref().is_err_and(|error| error.kind() == ErrorKind::AlreadyExists) {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        target = folder.join(format!("{}.{}", shortened(&stem, MAX_STEM_BYTES), Uuid::now_v7()));
        target.add_extension(file.extension().unwrap_or_default());
        moved = move_unless_taken(file, folder, &target);
    }
    if moved.to("move a file to", &target)? == Moved::Copied {
        folder.ancestors().take(2).try_for_each(sync_folder)?;
        failpoint("ingest.file_copied");
        fs::remove_file(file).to("remove", file)?;
    }
    Ok(target)
}

#[derive(PartialEq)]
enum Moved {
    Renamed,
    /// The original is still there.
    Copied,
}

fn move_unless_taken(file: &Path, folder: &Path, target: &Path) -> io::Result<Moved> {
    match renameat_with(CWD, file, CWD, target, RenameFlags::NOREPLACE).map_err(io::Error::from) {
        Ok(()) => Ok(Moved::Renamed),
        // Another file system, or one that cannot refuse to overwrite.
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::CrossesDevices | ErrorKind::InvalidInput | ErrorKind::Unsupported
            ) =>
        {
            let mut original = File::open(file)?;
            let before = original.metadata()?;
            let mut copy = tempfile::Builder::new().permissions(before.permissions()).tempfile_in(folder)?;
            io::copy(&mut original, copy.as_file_mut())?;
            copy.as_file().set_modified(before.modified()?)?;
            copy.as_file().sync_all()?;
            if Stamp::from(original.metadata()?) != Stamp::from(before) {
                return Err(io::Error::other("the file changed while it was being copied"));
            }
            copy.persist_noclobber(target)?;
            Ok(Moved::Copied)
        }
        Err(error) => Err(error),
    }
}

fn shortened(name: &str, bytes: usize) -> &str {
    &name[..name.floor_char_boundary(bytes)]
}
