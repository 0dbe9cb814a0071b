use std::io::{Read, Write};

use proptest::prelude::*;
use trellium_io::{Block, Error, MAX_LINE_BYTES, Text, extension};

use crate::{Pipe, seeded};

fn read(bytes: &[u8], encoding: Option<&str>) -> Result<String, String> {
    let encoding = encoding.map(|name| name.parse().unwrap());
    let text = Text::from_reader("f", Pipe::new(bytes, 1 << 20), encoding);
    text.read_all().map(|block| block.text).map_err(|error| error.to_string())
}

#[test]
fn every_way_of_saving_gives_the_same_text() {
    let clean = "café\n\nau lait\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        "\u{feff}café\r\n\r\nau lait\r\n".encode_utf16().flat_map(bytes).collect()
    };
    let forms: [(&[u8], _); 10] = [
        ("\u{feff}café\n\nau lait\n".as_bytes(), None),
        ("\u{feff}café\n\nau lait\n".as_bytes(), Some("latin1")),
        ("café\r\n\r\nau lait\r\n".as_bytes(), None),
        ("café\r\rau lait\r".as_bytes(), None),
        ("café\r\n\nau lait".as_bytes(), None),
        ("cafe\u{301}\n\nau lait\n".as_bytes(), None),
        (&utf16(u16::to_le_bytes), None),
        (&utf16(u16::to_be_bytes), None),
        (&utf16(u16::to_le_bytes)[2..], Some("utf-16le")),
        (b"caf\xE9\n\nau lait\n", Some("latin-1")),
    ];
    for (bytes, encoding) in forms {
        assert_eq!(read(bytes, encoding).as_deref(), Ok(clean), "{bytes:?}");
    }
}

#[test]
fn bytes_that_are_not_text_are_named() {
    for (bytes, encoding) in
        [(&b"a\r\ncaf\xE9\n"[..], None), (b"a\ncaf\xE9", Some("utf-8")), (b"a\n\0b\0", None)]
    {
        let message = read(bytes, encoding).unwrap_err();
        assert!(message.starts_with("f:2: ") && message.contains("byte"), "{message}");
    }
}

#[test]
fn gzip_opens_by_name_and_a_cut_off_one_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("A.CSV.GZ");
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(b"one\ntwo\n").unwrap();
    let packed = encoder.finish().unwrap();
    std::fs::write(&path, packed.repeat(2)).unwrap();
    let read = || Text::from_path(&path, None).unwrap().read_all();
    assert_eq!(read().unwrap().text, "one\ntwo\none\ntwo\n");
    assert_eq!(extension(&path), "csv");
    std::fs::write(&path, &packed[..packed.len() - 3]).unwrap();
    assert!(read().is_err());
}

#[test]
fn an_endless_line_is_refused() {
    let endless = (&b"short\n"[..]).chain(std::io::repeat(b'x'));
    let message = Text::from_reader("f", endless, None).read_all().unwrap_err().to_string();
    assert!(message.starts_with("f:2: ") && message.contains(&(MAX_LINE_BYTES >> 20).to_string()));
}

#[test]
fn parallel_blocks_arrive_in_order() {
    let contents: String = (1..=900_000).map(|line| format!("{line}\r\n")).collect();
    let mut next = 1;
    let parse = |block: Block| {
        assert!(block.lines().all(|(number, line)| line.parse() == Ok(number)));
        Ok::<_, Error>((block.first_line, block.lines().count()))
    };
    let consume = |(first, count)| {
        assert_eq!(first, next);
        next += count;
        Ok(())
    };
    Text::new("f", contents).map_blocks(parse, consume).unwrap();
    assert_eq!(next, 900_001);
}

#[test]
fn a_stream_hands_out_each_line_as_it_arrives() {
    let text = Text::from_reader("f", Pipe::new(b"first\rlater\r", 6), None).streaming();
    let blocks: Vec<_> = text.map(|block| block.unwrap().text).collect();
    assert_eq!(blocks, ["first\n", "later\n"]);
}

proptest! {
#![proptest_config(seeded(2000))]

#[test]
fn blocks_do_not_depend_on_how_bytes_arrive(
    contents in "[aé \r\n]{0,40}", piece in 1..9usize, paragraphs: bool
) {
    let text = Text::from_reader("f", Pipe::new(contents.as_bytes(), piece), None).streaming();
    let blocks: Vec<_> = if paragraphs { text.paragraphs() } else { text }.flatten().collect();
    let unified = contents.replace("\r\n", "\n").replace('\r', "\n");
    let expected: Vec<_> = (1..).zip(unified.lines()).collect();
    prop_assert_eq!(blocks.iter().flat_map(Block::lines).collect::<Vec<_>>(), expected);
    for block in blocks.iter().rev().skip(1).filter(|_| paragraphs) {
        prop_assert!(block.lines().last().unwrap().1.trim().is_empty());
    }
}

}
