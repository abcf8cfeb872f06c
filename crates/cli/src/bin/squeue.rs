fn main() -> std::process::ExitCode {
    slotline::program::slurm()
}
