//! Real workflow tools, unmodified, each with a small workload that checks its own results.
//!
//! They run where `CLIENTS_VENV` names a Python environment that has `requirements.txt`.

#![allow(clippy::unwrap_used)]

#[expect(dead_code, reason = "the lab has more than these checks need")]
#[path = "../lab/mod.rs"]
mod lab;

use std::path::Path;

use itertools::Itertools;
use libtest_mimic::Arguments;

use self::lab::Lab;

const CLIENTS: [&str; 6] = ["snakemake", "submitit", "dask-jobqueue", "parsl", "psij", "reframe"];

fn main() {
    if let Some(lab) = Lab::around() {
        let [_, client, venv] = std::env::args().collect_array().unwrap();
        return check(&lab, &client, &venv);
    }
    let venv = std::env::var_os("CLIENTS_VENV").map(|it| std::path::absolute(it).unwrap());
    let trial = |client: &str| {
        lab::trial(client, vec![client.into(), venv.clone().unwrap_or_default().into()])
    };
    libtest_mimic::run(&Arguments::from_args(), CLIENTS.map(trial).into()).exit();
}

fn check(lab: &Lab, client: &str, venv: &str) {
    if venv.is_empty() {
        lab::skip("it needs CLIENTS_VENV");
    }
    lab.configure(lab::DEFAULT_CONF);
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/clients");
    let script = r#"cp "$1"/common.py "$1/$2"/* . && PATH=$PATH:$3/bin TMPDIR=$PWD/../out "$3"/bin/python -u check.py"#;
    let status =
        lab.command("bash").args(["-c", script, "-"]).arg(sources).args([client, venv]).status();
    assert!(status.unwrap().success());
}
