fn main() -> std::process::ExitCode {
    slotline::program::main("srun", slotline::srun::run)
}
