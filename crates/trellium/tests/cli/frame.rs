use crate::support::Folder;

#[test]
fn bad_usage_ends_with_status_2() {
    let folder = Folder::new();
    folder.fails("", 2, &["Usage"]);
    folder.fails("completions bash --threads 0", 2, &["--threads"]);
    folder.fails("completions bash --encoding klingon", 2, &["klingon", "windows-1252"]);
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(Folder::new().run(&format!("completions {shell}")).contains("encoding"));
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Folder::new().command("completions bash").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]));
}
