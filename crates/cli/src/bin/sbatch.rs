fn main() -> std::process::ExitCode {
    slotline::program::main("sbatch", slotline::commands::sbatch::run)
}
