fn main() -> std::process::ExitCode {
    slotline::program::main("sinfo", slotline::commands::sinfo::run)
}
