//! Links the program that is Slurm's commands at a fixed address, which spares each run the
//! relocation of its tables. It has no privilege; `slotline`, which serves as root, is left out.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("linux-gnu")) {
        for command in ["sbatch", "squeue", "srun"] {
            println!("cargo::rustc-link-arg-bin={command}=-no-pie");
        }
    }
}
