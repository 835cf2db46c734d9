fn main() -> std::process::ExitCode {
    acp_switchboard::cli::main()
}
