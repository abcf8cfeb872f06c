fn main() -> std::process::ExitCode {
    slotline::program::main("scontrol", slotline::scontrol::run)
}
