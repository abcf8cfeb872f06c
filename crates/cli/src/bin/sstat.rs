fn main() -> std::process::ExitCode {
    slotline::program::main("sstat", slotline::sstat::run)
}
