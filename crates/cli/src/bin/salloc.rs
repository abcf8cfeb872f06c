fn main() -> std::process::ExitCode {
    slotline::program::main("salloc", slotline::commands::salloc::run)
}
