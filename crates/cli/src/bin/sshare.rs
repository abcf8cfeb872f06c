fn main() -> std::process::ExitCode {
    slotline::program::main("sshare", slotline::commands::sshare::run)
}
