fn main() -> std::process::ExitCode {
    slotline::program::main("srun", slotline::commands::srun::run)
}
