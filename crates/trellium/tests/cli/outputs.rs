//! Where results go, and what a signal leaves behind.

use crate::support::Folder;
use crate::tables::series;

#[test]
fn a_model_may_be_compressed_or_go_to_standard_output() {
    let folder = Folder::new();
    folder
        .write("in", series("x\n", |_, x, _| x.to_string()))
        .run("hmm train in -o plain --states 2");
    folder.run("hmm train in -o packed.gz --states 2");
    assert_eq!(folder.read("packed.gz")[..2], [0x1F, 0x8B]);
    assert_eq!(folder.run("hmm inspect packed.gz"), folder.run("hmm inspect plain"));
    let output = folder.command("hmm train in -o - --states 2").output().unwrap();
    assert_eq!(output.stdout, folder.read("plain"));
    assert!(String::from_utf8_lossy(&output.stderr).contains("60 frames"));
}

#[test]
fn a_count_table_that_is_cut_short_is_no_text() {
    let folder = Folder::new();
    folder.write("in", "red wine\n").run("pmi in --save whole");
    for length in [1, 5, 8, 23, 30] {
        folder.write("cut", &folder.read("whole")[..length]).fails("pmi cut", 1, &["cut off"]);
    }
}

#[test]
fn encodings_go_by_pythons_names_and_lack_some_bytes() {
    let folder = Folder::new();
    for (name, bytes) in [
        ("latin_1", &b"th\xE9 vert"[..]),
        ("mac_roman", b"th\x8E vert"),
        ("utf_8_sig", b"\xEF\xBB\xBFth\xC3\xA9 vert"),
    ] {
        assert_eq!(
            folder.write("in", bytes).json(&format!("pmi in --min-count 1 --encoding {name}"))[0]["first"],
            "thé"
        );
    }
    folder.write("in", b"a\nb \xFF\n").fails("pmi in --encoding euc_kr", 1, &["in:2", "EUC-KR"]);
}

#[cfg(unix)]
#[test]
fn a_new_file_behind_a_link_is_an_ordinary_one() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    symlink("later", folder.path("link")).unwrap();
    folder.write("in", "red wine\n").run("pmi in --save link");
    let mode = |name| folder.path(name).symlink_metadata().unwrap().permissions().mode();
    assert_eq!(mode("later"), mode("in"));
    assert!(folder.path("link").is_symlink());
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_saves_the_model_so_far_beside_the_old_one() {
    let folder = Folder::new();
    folder.write("m", "older").write("in", series("x\n", |_, x, _| x.to_string()));
    let child = folder
        .command("hmm train in -o m --states 1 --tolerance 0 --iterations 1000000000")
        .spawn()
        .unwrap();
    let catches_ctrl_c = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
        // SIGTERM is the last to be caught.
        u64::from_str_radix(caught.trim(), 16).unwrap() >> 14 & 1 == 1
    };
    while !catches_ctrl_c() {
        std::thread::yield_now();
    }
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -INT {}", child.id())])
        .status()
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert!(String::from_utf8_lossy(&output.stderr).contains("--start m.partial"));
    assert_eq!(
        (folder.read("m"), folder.path("").read_dir().unwrap().count()),
        (b"older".to_vec(), 3)
    );
    folder.run("hmm train in -o m --start m.partial");
}
