use std::fs;
use std::io::{Read, Write};

use trellium_io::{
    Error, FileFault, FileFormat, MAX_MODEL_BYTES, Payload, PayloadWriter, Text, check_output,
    write_atomically,
};

const FORMAT: FileFormat = FileFormat::new("sample", 2);

fn fault<T>(result: Result<T, Error>) -> FileFault {
    match result {
        Err(Error::Saved { fault, .. }) => fault,
        _ => panic!("expected a fault of the file"),
    }
}

#[test]
fn every_truncation_and_bit_flip_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    FORMAT.save(&path, |file| file.value(&("ab", 7_u32))).unwrap();
    assert_eq!(FORMAT.load(&path, Payload::value::<(String, u32)>).unwrap(), ("ab".to_owned(), 7));
    let mut payload = Vec::new();
    FORMAT.stream(&path).unwrap().read_to_end(&mut payload).unwrap();
    assert_eq!(payload, b"\x02ab\x07");

    let whole = fs::read(&path).unwrap();
    let cut = (0..whole.len()).map(|length| whole[..length].to_vec());
    let flipped = (0..8 * whole.len()).map(|bit| {
        let mut bytes = whole.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        bytes
    });
    for bytes in cut.chain(flipped) {
        fs::write(&path, &bytes).unwrap();
        for fault in [
            fault(FORMAT.load(&path, Payload::value::<(String, u32)>)),
            fault(FORMAT.stream(&path)),
        ] {
            use FileFault::{Damaged, Empty, Foreign};
            assert!(matches!(fault, Damaged | Empty(_) | Foreign(_)), "{bytes:?}");
        }
    }
}

#[test]
fn arrays_come_back_from_bytes_and_a_false_count_is_an_error() {
    let numbers = Vec::from_iter(0..400_000_u32);
    let write = |file: &mut PayloadWriter| {
        file.array(b"odd")?;
        file.array(&numbers)?;
        file.write_all(&[0xFF; 99])
    };
    let bytes = FORMAT.to_bytes(write).unwrap();
    assert_eq!((&bytes[64..67], &bytes[128..136]), (&b"odd"[..], &[0, 0, 0, 0, 1, 0, 0, 0][..]));
    let loaded = FORMAT.from_bytes(&bytes, |payload| {
        assert_eq!(&*payload.array::<u8>().unwrap(), b"odd");
        assert_eq!(*payload.array::<u32>().unwrap(), numbers);
        payload.array::<u16>()
    });
    assert_eq!(fault(loaded), FileFault::Invalid("an array is cut off".into()));
    let unfinished = FORMAT.from_bytes(&bytes, Payload::array::<u8>);
    assert_eq!(fault(unfinished), FileFault::Invalid("bytes follow the end".into()));
}

#[test]
fn other_kinds_versions_and_sizes_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    FileFormat::new("tagger", 1).save(&path, |file| file.value(&1_u8)).unwrap();
    let expected = FileFault::Kind { found: "tagger".into(), expected: "sample" };
    assert_eq!(fault(FORMAT.load(&path, Payload::value::<u8>)), expected);
    FileFormat::new("sample", 3).save(&path, |file| file.value(&1_u8)).unwrap();
    assert_eq!(
        fault(FORMAT.load(&path, Payload::value::<u8>)),
        FileFault::Version { found: 3, expected: 2 }
    );
    FORMAT.save(&path, |file| file.value(&(1_u8, 2_u8))).unwrap();
    assert!(matches!(fault(FORMAT.load(&path, Payload::value::<u8>)), FileFault::Invalid(_)));
    fs::File::options().write(true).open(&path).unwrap().set_len(MAX_MODEL_BYTES + 1).unwrap();
    assert!(matches!(fault(FORMAT.load(&path, Payload::value::<u8>)), FileFault::TooLarge(_)));
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    fs::write(&path, "old").unwrap();
    let full_disk = write_atomically(&path, |writer| {
        writer.write_all(&[0; 1 << 17])?;
        Err(std::io::ErrorKind::StorageFull.into())
    });
    assert!(full_disk.is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn outputs_are_checked_without_a_trace() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("data");
    fs::write(&input, "data").unwrap();
    for (name, cause) in [("./data", "overwrite"), ("no/model", "does not exist"), ("", "folder")] {
        let message = check_output(folder.path().join(name), [&input]).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let model = folder.path().join("model");
    check_output(&model, [&input]).unwrap();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);

    FORMAT.save(&model, |file| file.value(&7)).unwrap();
    assert!(check_output(&input, [&folder]).unwrap_err().to_string().contains("overwrite"));
    check_output(&model, [&folder]).unwrap();
    for (path, cause) in [(&*model, "order of the arguments"), (folder.path(), "is a folder")] {
        let read = Text::from_path(path, None).and_then(Text::read_all);
        assert!(read.unwrap_err().to_string().contains(cause), "{cause}");
    }
}
