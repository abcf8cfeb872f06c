fn main() -> std::process::ExitCode {
    slotline::program::main("scontrol", slotline::commands::scontrol::run)
}
