fn main() -> std::process::ExitCode {
    slotline::program::main("squeue", slotline::squeue::run)
}
