//! The `trellium` command: arguments, progress and printing.

mod cli;

fn main() -> std::process::ExitCode {
    cli::main()
}
