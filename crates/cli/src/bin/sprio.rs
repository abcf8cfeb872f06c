fn main() -> std::process::ExitCode {
    slotline::program::main("sprio", slotline::sprio::run)
}
