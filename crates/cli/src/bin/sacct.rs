fn main() -> std::process::ExitCode {
    slotline::program::main("sacct", slotline::commands::sacct::run)
}
