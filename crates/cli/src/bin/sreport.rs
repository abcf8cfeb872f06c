fn main() -> std::process::ExitCode {
    slotline::program::main("sreport", slotline::commands::sreport::run)
}
