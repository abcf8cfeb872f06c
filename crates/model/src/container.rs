//! oci.conf: how `--container` calls a runtime.

use crate::sparse;

sparse! {
    /// Its commands are for the shell, once their `%` patterns have been filled in.
    pub struct ContainerRuntime {
        pub run: String,
        pub delete: Option<String>,
        /// What parts the variables in the file `%e`, if there is to be one.
        pub environment_file: Option<char>,
    }
}
