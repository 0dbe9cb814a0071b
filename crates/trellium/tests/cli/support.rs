//! Running `trellium` in a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;

/// An empty working folder. Command lines are split at spaces, and an argument that starts with
/// `datasets/` or `crates/` is taken from the checkout.
pub(crate) struct Folder(tempfile::TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The command, with no input and both outputs piped.
    pub(crate) fn command(&self, line: &str) -> Command {
        let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let mut command = Command::new(env!("CARGO_BIN_EXE_trellium"));
        for argument in line.split_whitespace() {
            let is_shipped = argument.starts_with("datasets/") || argument.starts_with("crates/");
            command.arg(if is_shipped { checkout.join(argument) } else { argument.into() });
        }
        command.current_dir(self.0.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The standard output of a command that must succeed.
    pub(crate) fn run(&self, line: &str) -> String {
        ended(self.command(line).output().unwrap(), 0, line).0
    }

    /// As [`run`](Self::run), with `input` as standard input.
    pub(crate) fn pipe(&self, line: &str, input: impl AsRef<[u8]>) -> String {
        let input = fs::File::open(self.write(".input", input).path(".input")).unwrap();
        ended(self.command(line).stdin(input).output().unwrap(), 0, line).0
    }

    /// The standard error of a command that must succeed.
    pub(crate) fn notes(&self, line: &str) -> String {
        ended(self.command(line).output().unwrap(), 0, line).1
    }

    /// The result of a command that must succeed, with `--json` added.
    pub(crate) fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    /// Asserts that a command ends with `status` and a message that holds each of `words`.
    pub(crate) fn fails(&self, line: &str, status: i32, words: &[&str]) {
        let message = ended(self.command(line).output().unwrap(), status, line).1;
        assert!(words.iter().all(|word| message.contains(word)), "{line}: {message}");
    }
}

fn ended(output: Output, status: i32, line: &str) -> (String, String) {
    let [out, notes] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert_eq!(output.status.code(), Some(status), "trellium {line}\n{notes}");
    (out, notes)
}
