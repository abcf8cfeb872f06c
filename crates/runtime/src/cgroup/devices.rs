//! Keeping a cgroup from opening certain devices.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use nix::errno::Errno;
use slotline_model::CgroupVersion;

use super::Controlled;

/// A device by its numbers, which hold under any name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device {
    block: bool,
    major: u32,
    minor: u32,
}

impl Device {
    /// None if the file is missing, or is no device.
    pub fn at(path: &Path) -> Option<Self> {
        let found = fs::metadata(path).ok()?;
        let (block, number) = (found.file_type().is_block_device(), found.rdev());
        (block || found.file_type().is_char_device()).then(|| Self {
            block,
            major: libc::major(number),
            minor: libc::minor(number),
        })
    }
}

pub(super) fn deny(cgroup: &Controlled, denied: &[Device]) -> io::Result<()> {
    match cgroup.version {
        CgroupVersion::V1 => deny_by_list(&cgroup.folder, denied),
        CgroupVersion::V2 => deny_by_program(&cgroup.folder, denied),
    }
}

fn deny_by_list(cgroup: &Path, denied: &[Device]) -> io::Result<()> {
    let rule =
        |it: &Device| format!("{} {}:{} rwm", if it.block { 'b' } else { 'c' }, it.major, it.minor);
    denied.iter().try_for_each(|device| fs::write(cgroup.join("devices.deny"), rule(device)))
}

/// The second version has no list, and asks a BPF program instead.
fn deny_by_program(cgroup: &Path, denied: &[Device]) -> io::Result<()> {
    const LOAD: i32 = 5;
    const ATTACH: i32 = 8;
    const DEVICE_PROGRAM: u32 = 15;
    const DEVICE_HOOK: u32 = 6;
    /// The programs of the cgroups above still have their say.
    const ALONGSIDE_OTHERS: u32 = 2;

    #[repr(C)]
    struct Load {
        kind: u32,
        length: u32,
        instructions: u64,
        licence: u64,
    }

    let (program, cgroup) = (program(denied), File::open(cgroup)?);
    let (instructions, licence) = (program.as_ptr() as u64, c"MIT".as_ptr() as u64);
    let load = Load { kind: DEVICE_PROGRAM, length: program.len() as u32, instructions, licence };
    // SAFETY: `load` is the start of the kernel's `bpf_attr`, and what it points to outlives the call.
    let loaded = Errno::result(unsafe {
        libc::syscall(libc::SYS_bpf, LOAD, &raw const load, size_of::<Load>())
    })?;
    // SAFETY: the call has just opened it, so nothing else owns it.
    let loaded = unsafe { OwnedFd::from_raw_fd(loaded as i32) };
    let attach =
        [cgroup.as_raw_fd() as u32, loaded.as_raw_fd() as u32, DEVICE_HOOK, ALONGSIDE_OTHERS];
    // SAFETY: `attach` is the start of `bpf_attr` as this command reads it, and holds no pointer.
    Errno::result(unsafe {
        libc::syscall(libc::SYS_bpf, ATTACH, &raw const attach, size_of_val(&attach))
    })?;
    Ok(())
}

#[repr(C)]
struct Instruction {
    operation: u8,
    registers: u8,
    offset: i16,
    operand: i32,
}

/// Given the access's type, major and minor in three words at register 1, returns whether to allow it.
fn program(denied: &[Device]) -> Vec<Instruction> {
    const READ_WORD: u8 = 0x61;
    const AND: u8 = 0x57;
    const SKIP_UNLESS_EQUAL: u8 = 0x55;
    const SET: u8 = 0xb7;
    const RETURN: u8 = 0x95;
    let on = |operation, (target, source): (u8, u8), offset, operand: u32| {
        let registers = if cfg!(target_endian = "little") {
            source << 4 | target
        } else {
            target << 4 | source
        };
        Instruction { operation, registers, offset, operand: operand.cast_signed() }
    };
    let verdict = |allowed: bool| [on(SET, (0, 0), 0, allowed.into()), on(RETURN, (0, 0), 0, 0)];
    let mut program =
        Vec::from([0, 1, 2].map(|word| on(READ_WORD, (2 + word, 1), 4 * i16::from(word), 0)));
    program.push(on(AND, (2, 0), 0, 0xffff));
    for device in denied {
        let wanted =
            [(2, 4, if device.block { 1 } else { 2 }), (3, 3, device.major), (4, 2, device.minor)];
        program.extend(
            wanted.map(|(register, rest, value)| on(SKIP_UNLESS_EQUAL, (register, 0), rest, value)),
        );
        program.extend(verdict(false));
    }
    program.extend(verdict(true));
    program
}
