fn main() -> std::process::ExitCode {
    jevex::run_command()
}
