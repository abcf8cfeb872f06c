fn main() -> std::process::ExitCode {
    slotline::program::main("seff", slotline::seff::run)
}
