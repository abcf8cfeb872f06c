//! What libpmix asks of its host. It does so from a thread of its own, and has one server for each
//! process, so what it reports is kept in statics.

use std::collections::BTreeSet;
use std::ffi::c_int;
use std::io::{PipeWriter, Write};
use std::ptr::null;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::abi::{
    ModexCallback, Module, NOT_SUPPORTED, OPERATION_SUCCEEDED, Opaque, Proc, SUCCESS, Status,
};

pub(super) static MODULE: Module = Module {
    client_connected,
    client_finalized,
    abort,
    fence,
    direct_modex_to_allocate: [None; 15],
    job_control,
    later: [None; 64],
};

pub(super) static ABORTS: OnceLock<PipeWriter> = OnceLock::new();
static CONNECTED: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

/// The ranks that have initialised, and not yet finalised.
pub(super) fn connected() -> MutexGuard<'static, BTreeSet<u32>> {
    CONNECTED.lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn client_connected(client: &Proc, _: Opaque, _: Opaque, _: Opaque) -> Status {
    connected().insert(client.rank);
    OPERATION_SUCCEEDED
}

extern "C" fn client_finalized(client: &Proc, _: Opaque, _: Opaque, _: Opaque) -> Status {
    connected().remove(&client.rank);
    OPERATION_SUCCEEDED
}

extern "C" fn abort(
    _: Opaque,
    _: Opaque,
    _: c_int,
    _: Opaque,
    _: Opaque,
    _: usize,
    _: Opaque,
    _: Opaque,
) -> Status {
    match ABORTS.get().map(|mut pipe| pipe.write_all(b"!")) {
        Some(Ok(())) => OPERATION_SUCCEEDED,
        _ => NOT_SUPPORTED,
    }
}

/// Every rank is local, so what they have contributed is all that there is to gather.
extern "C" fn fence(
    _: Opaque,
    _: usize,
    _: Opaque,
    _: usize,
    data: Opaque,
    length: usize,
    done: ModexCallback,
    context: Opaque,
) -> Status {
    // SAFETY: the callback gets back the library's own pointers, and nothing to release.
    unsafe { done(SUCCESS, data, length, context, null(), null()) };
    SUCCESS
}

/// Only a host that has this function gets the library to remove a dead rank's shared memory.
extern "C" fn job_control(
    _: Opaque,
    _: Opaque,
    _: usize,
    _: Opaque,
    _: usize,
    _: Opaque,
    _: Opaque,
) -> Status {
    NOT_SUPPORTED
}
