fn main() -> std::process::ExitCode {
    slotline::program::main("sstat", slotline::commands::sstat::run)
}
