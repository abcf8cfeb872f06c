//! The types of `pmix_common.h` and `pmix_server.h` that a host needs. Their layout has been the same
//! since PMIx 3.

use std::ffi::{CString, c_char, c_int, c_void};
use std::io;
use std::ptr;

pub(super) type Status = c_int;
pub(super) const SUCCESS: Status = 0;
pub(super) const NOT_SUPPORTED: Status = -47;
/// Success, with no callback to follow.
pub(super) const OPERATION_SUCCEEDED: Status = -157;

/// `pmix_proc_t`.
#[repr(C)]
pub(super) struct Proc {
    pub namespace: [u8; 256],
    pub rank: u32,
}

impl Proc {
    pub(super) fn new(namespace: &str, rank: u32) -> Self {
        Self { namespace: padded(namespace), rank }
    }
}

/// `pmix_info_t`.
#[repr(C)]
pub(super) struct Info {
    key: [u8; 512],
    flags: u32,
    value: RawValue,
}

/// `pmix_value_t`.
#[repr(C)]
struct RawValue {
    kind: u16,
    data: Data,
}

#[repr(C)]
union Data {
    flag: bool,
    short: u16,
    number: u32,
    text: *const c_char,
    array: *const DataArray,
    /// Stands for `pmix_envar_t`, the largest member.
    room: [usize; 3],
}

/// `pmix_data_array_t`.
#[repr(C)]
struct DataArray {
    kind: u16,
    size: usize,
    items: *const Info,
}

pub(super) enum Value {
    Flag(bool),
    Short(u16),
    Number(u32),
    Rank(u32),
    Text(String),
    Nested(Vec<(&'static str, Value)>),
}

/// An array of `pmix_info_t`, with all that its items point to.
#[derive(Default)]
pub(super) struct InfoArray {
    pub items: Vec<Info>,
    texts: Vec<CString>,
    nested: Vec<(Box<DataArray>, InfoArray)>,
}

impl InfoArray {
    pub(super) fn new(pairs: impl IntoIterator<Item = (&'static str, Value)>) -> io::Result<Self> {
        let mut array = Self::default();
        for (key, value) in pairs {
            let value = array.keep(value)?;
            array.items.push(Info { key: padded(key), flags: 0, value });
        }
        Ok(array)
    }

    /// The numbers are those of `pmix_data_type_t`.
    fn keep(&mut self, value: Value) -> io::Result<RawValue> {
        let (kind, data) = match value {
            Value::Flag(flag) => (1, Data { flag }),
            Value::Short(short) => (13, Data { short }),
            Value::Number(number) => (14, Data { number }),
            Value::Rank(number) => (40, Data { number }),
            Value::Text(text) => {
                (3, Data { text: self.texts.push_mut(CString::new(text)?).as_ptr() })
            }
            Value::Nested(pairs) => {
                let inner = Self::new(pairs)?;
                let (size, items) = (inner.items.len(), inner.items.as_ptr());
                let header = Box::new(DataArray { kind: 24, size, items });
                (39, Data { array: ptr::from_ref(&*self.nested.push_mut((header, inner)).0) })
            }
        };
        Ok(RawValue { kind, data })
    }
}

/// Cut short if need be, so that it ends in NUL.
fn padded<const SIZE: usize>(text: &str) -> [u8; SIZE] {
    let mut bytes = [0; SIZE];
    bytes[..SIZE - 1].iter_mut().zip(text.bytes()).for_each(|(place, byte)| *place = byte);
    bytes
}

/// An argument that the host does not look into.
pub(super) type Opaque = *const c_void;
pub(super) type ModexCallback = unsafe extern "C" fn(Status, Opaque, usize, Opaque, Opaque, Opaque);

/// `pmix_server_module_t`. What is None, the library tells its clients is not supported.
#[repr(C)]
pub(super) struct Module {
    pub client_connected: extern "C" fn(&Proc, Opaque, Opaque, Opaque) -> Status,
    pub client_finalized: extern "C" fn(&Proc, Opaque, Opaque, Opaque) -> Status,
    pub abort:
        extern "C" fn(Opaque, Opaque, c_int, Opaque, Opaque, usize, Opaque, Opaque) -> Status,
    pub fence:
        extern "C" fn(Opaque, usize, Opaque, usize, Opaque, usize, ModexCallback, Opaque) -> Status,
    pub direct_modex_to_allocate: [Option<extern "C" fn()>; 15],
    pub job_control: extern "C" fn(Opaque, Opaque, usize, Opaque, usize, Opaque, Opaque) -> Status,
    /// The library copies as much as its own version has, and each version has added some.
    pub later: [Option<extern "C" fn()>; 64],
}
