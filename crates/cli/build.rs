//! Links the commands that scripts call in loops at a fixed address, which spares each run the
//! relocation of its tables. They have no privilege; `slotline`, which serves as root, is left out.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("linux-gnu")) {
        for command in ["sacct", "sbatch", "scancel", "scontrol", "squeue", "srun"] {
            println!("cargo::rustc-link-arg-bin={command}=-no-pie");
        }
    }
}
