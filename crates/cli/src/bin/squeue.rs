fn main() -> std::process::ExitCode {
    slotline::program::main("squeue", slotline::commands::squeue::run)
}
