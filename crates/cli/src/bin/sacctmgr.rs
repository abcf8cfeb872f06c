fn main() -> std::process::ExitCode {
    slotline::program::main("sacctmgr", slotline::sacctmgr::run)
}
