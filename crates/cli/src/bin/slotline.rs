fn main() -> std::process::ExitCode {
    slotline::program::main("slotline", slotline::commands::slotline::run)
}
