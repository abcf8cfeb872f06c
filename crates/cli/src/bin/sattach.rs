fn main() -> std::process::ExitCode {
    slotline::program::forward("sattach")
}
