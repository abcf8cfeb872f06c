fn main() -> std::process::ExitCode {
    slotline::program::main("sprio", slotline::commands::sprio::run)
}
