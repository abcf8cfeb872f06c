fn main() -> std::process::ExitCode {
    slotline::program::main("seff", slotline::commands::seff::run)
}
