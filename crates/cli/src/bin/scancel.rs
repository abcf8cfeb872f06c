fn main() -> std::process::ExitCode {
    slotline::program::main("scancel", slotline::commands::scancel::run)
}
