fn main() -> std::process::ExitCode {
    slotline::program::main("sacctmgr", slotline::commands::sacctmgr::run)
}
