//! Tells whether an upload that has paused still has its file open.

use std::fs::File;

/// Linux grants a read lease only on a file that nobody has open for writing. Where it cannot be asked
/// (another user's file without CAP_LEASE, a network share), the answer is no.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "neither std nor rustix wraps F_SETLEASE")]
pub fn has_writer(file: &File) -> bool {
    use std::os::fd::AsRawFd;

    const F_SETSIG: libc::c_int = 10;
    /// ext2 to ext4, XFS, Btrfs, ZFS, tmpfs and overlayfs. A share refuses leases for other reasons too.
    const LOCAL: [u32; 6] = [0xEF53, 0x5846_5342, 0x9123_683E, 0x2FC1_2FC1, 0x0102_1994, 0x794C_7630];

    // SAFETY: the descriptor is open for the whole call, and each of these commands takes one integer.
    let fcntl = |command, value: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, value) } == 0;
    let is_local = rustix::fs::fstatfs(file).is_ok_and(|system| LOCAL.contains(&(system.f_type as u32)));
    // A writer that comes during the lease raises a signal, and the usual one would end the process.
    if !is_local || !fcntl(F_SETSIG, libc::SIGURG) {
        return false;
    }
    if fcntl(libc::F_SETLEASE, libc::F_RDLCK) {
        fcntl(libc::F_SETLEASE, libc::F_UNLCK);
        return false;
    }
    std::io::Error::last_os_error().kind() == std::io::ErrorKind::WouldBlock
}

#[cfg(not(target_os = "linux"))]
pub fn has_writer(_: &File) -> bool {
    false
}
