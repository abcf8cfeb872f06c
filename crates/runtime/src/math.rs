//! The functions of the C library's libm that Lua calls. With them here no command has to load that
//! library, which would add to the start of each.

macro_rules! provide {
    ($($name:ident($($argument:ident),+);)*) => {$(
        // SAFETY: it has the signature and the meaning of C's function of that name.
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: f64),+) -> f64 {
            libm::$name($($argument),+)
        }
    )*};
}

provide! {
    acos(x); asin(x); atan2(y, x); cos(x); cosh(x); exp(x); fmod(x, y); log(x); log10(x); log2(x);
    pow(x, y); sin(x); sinh(x); sqrt(x); tan(x); tanh(x);
}

// SAFETY: likewise.
#[unsafe(no_mangle)]
extern "C" fn ldexp(x: f64, exponent: libc::c_int) -> f64 {
    libm::ldexp(x, exponent)
}

// SAFETY: likewise. C too requires that the pointer be valid for the write.
#[unsafe(no_mangle)]
extern "C" fn frexp(x: f64, exponent: &mut std::mem::MaybeUninit<libc::c_int>) -> f64 {
    let (fraction, power) = libm::frexp(x);
    exponent.write(power);
    fraction
}
