fn main() -> std::process::ExitCode {
    slotline::program::main("scancel", slotline::scancel::run)
}
