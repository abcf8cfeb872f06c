//! Describing the files that a process sees, in a way that outlasts its namespace.

use std::fs;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::errno::Errno;
use slotline_model::Mounts;

use super::{digest, namespace, read};

/// The first mount namespace has a fixed number since Linux 6.18, and before that one of the first
/// two that are given out.
const LAST_HOST_NAMESPACE: u64 = 0xF000_0001;
/// A mount id that is never used again. Kernels before 6.8 give the plain one instead.
const STATX_MNT_ID_UNIQUE: u32 = 0x4000;
/// What is mounted below these comes and goes, or is made anew for each run of a container.
const PASSING: [&str; 13] = [
    "/dev",
    "/etc/hostname",
    "/etc/hosts",
    "/etc/resolv.conf",
    "/media",
    "/proc",
    "/run",
    "/snap",
    "/sys",
    "/var/lib/containers",
    "/var/lib/docker",
    "/var/lib/kubelet",
    "/var/snap",
];

pub(super) fn current() -> io::Result<Mounts> {
    let (named, are_hosts) = named()?;
    Ok(if are_hosts { named } else { Mounts { instance: named.instance, ..described()? } })
}

/// With no layout, and whether they are the host's.
pub(super) fn named() -> io::Result<(Mounts, bool)> {
    let (root, namespace) = (root()?, namespace("mnt").unwrap_or(0));
    let (device, born) = ((root.stx_dev_major, root.stx_dev_minor), root.stx_btime);
    let ids = (namespace, root.stx_mnt_id, device, root.stx_ino, born.tv_sec, born.tv_nsec);
    let instance = digest(format!("{ids:?}"));
    let in_chroot = root.stx_attributes_mask & !root.stx_attributes;
    let are_hosts =
        namespace <= LAST_HOST_NAMESPACE && in_chroot & libc::STATX_ATTR_MOUNT_ROOT as u64 == 0;
    Ok((Mounts { instance, ..Mounts::default() }, are_hosts))
}

/// With a layout, also on the host.
pub(super) fn described() -> io::Result<Mounts> {
    // It tells one image from another, where both are an overlay on `/`.
    let release = fs::metadata("/etc/os-release").map(|it| (it.len(), it.mtime()));
    Ok(describe(&read("/proc/self/mountinfo")?, digest(format!("{:?}", release.ok()))))
}

fn describe(table: &str, image: u64) -> Mounts {
    let (mut mounts, mut layout) = (Mounts::default(), image);
    for line in table.lines() {
        let mut fields = line.split(' ').skip(3);
        let (Some(source), Some(point)) = (fields.next(), fields.next()) else { continue };
        let access = fields.next().and_then(|options| options.split(',').next()).unwrap_or("");
        let kind = fields.skip_while(|&field| field != "-").nth(1).unwrap_or("");
        match point {
            "/proc" => mounts.procs += 1,
            "/tmp" | "/var/tmp" => mounts.tmps += 1,
            _ if PASSING.iter().any(|it| Path::new(point).starts_with(it)) => {}
            // Each run of a container may have its root in another folder.
            "/" => layout = layout.wrapping_add(digest([access, kind].join(" "))),
            _ => layout = layout.wrapping_add(digest([source, point, access, kind].join(" "))),
        }
    }
    Mounts { layout: Some(layout), ..mounts }
}

fn root() -> io::Result<libc::statx> {
    let mut found = MaybeUninit::<libc::statx>::zeroed();
    let wanted = libc::STATX_INO | libc::STATX_BTIME | libc::STATX_MNT_ID | STATX_MNT_ID_UNIQUE;
    // SAFETY: the path is a C string, and the buffer is of the type that statx fills.
    Errno::result(unsafe {
        libc::statx(libc::AT_FDCWD, c"/".as_ptr(), 0, wanted, found.as_mut_ptr())
    })?;
    // SAFETY: it holds only integers, and was zeroed.
    Ok(unsafe { found.assume_init() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_container_that_is_made_again_has_its_layout() {
        let table = |id: &str, data: &str| {
            let text = format!(
                "{id} 1 0:{id} / / rw - overlay overlay rw,upperdir=/{id}\n\
                 7 {id} 8:1 /containers/{id}/hosts /etc/hosts rw - ext4 /dev/sda1 rw\n\
                 8 {id} 8:1 {data} /data rw shared:{id} - ext4 /dev/sda1 rw\n"
            );
            describe(&text, 0)
        };
        assert_eq!(table("50", "/a"), table("61", "/a"));
        assert_ne!(table("50", "/a"), table("50", "/b"));
    }
}
