//! CQDB, the table of strings in a CRFsuite model.
//!
//! | Part | Contents, with offsets from the table's start |
//! |---|---|
//! | Header | `CQDB`, the size, flags, a byte order mark, the number of strings, the index's offset |
//! | Directory | The offset and the number of slots of each of 256 hash tables |
//! | Records | An id, the length of its string with a final NUL, and that string |
//! | Hash tables | In each slot, a hash and a record's offset |
//! | Index | The offset of each id's record |

const MAGIC: u32 = u32::from_le_bytes(*b"CQDB");
const BYTE_ORDER: u32 = 0x6244_5371;
const TABLES: usize = 256;
const RECORDS: usize = 24 + 8 * TABLES;

/// The `N` little-endian numbers from the byte `at` on.
pub(super) fn numbers<const N: usize>(bytes: &[u8], at: usize) -> Option<[u32; N]> {
    let fields = bytes.get(at..)?.as_chunks().0.first_chunk::<N>()?;
    Some(fields.map(u32::from_le_bytes))
}

pub(super) fn put(out: &mut Vec<u8>, numbers: impl IntoIterator<Item = u32>) {
    numbers.into_iter().for_each(|number| out.extend(number.to_le_bytes()));
}

/// The `count` strings of the table that starts `bytes`, in order of id.
pub(super) fn read(bytes: &[u8], count: u32) -> Option<Vec<&[u8]>> {
    let [MAGIC, size, _, BYTE_ORDER, strings, index] = numbers(bytes, 0)? else { return None };
    let table = bytes.get(..size as usize).filter(|_| count <= strings)?;
    // Records that overlap could make a small file stand for any amount of text.
    let mut unread = table.len();
    let string = |id: u32| {
        let [record] = numbers(table, index as usize + 4 * id as usize)?;
        let [own, length] = numbers(table, record as usize)?;
        unread = unread.checked_sub(8 + length as usize)?;
        let text = table.get(record as usize + 8..)?.get(..length as usize)?;
        text.strip_suffix(&[0]).filter(|_| own == id)
    };
    (0..count).map(string).collect()
}

/// Appends a table of `strings`.
pub(super) fn write<'a>(strings: impl Iterator<Item = &'a str>, out: &mut Vec<u8>) {
    let (mut body, mut index, mut tables) = (Vec::new(), Vec::new(), vec![Vec::new(); TABLES]);
    let offset = |body: &[u8]| (RECORDS + body.len()) as u32;
    for (id, string) in (0..).zip(strings) {
        let (record, length) = (offset(&body), string.len() + 1);
        put(&mut body, [id, length as u32]);
        body.extend(string.bytes().chain([0]));
        let hash = lookup3(&body[body.len() - length..]);
        tables[hash as usize % TABLES].push([hash, record]);
        index.push(record);
    }
    let mut directory = Vec::new();
    for entries in tables {
        let mut slots = vec![[0; 2]; 2 * entries.len()];
        for entry in entries {
            let mut slot = (entry[0] >> 8) as usize % slots.len();
            while slots[slot][1] != 0 {
                slot = (slot + 1) % slots.len();
            }
            slots[slot] = entry;
        }
        directory.extend([if slots.is_empty() { 0 } else { offset(&body) }, slots.len() as u32]);
        put(&mut body, slots.into_flattened());
    }
    let (count, end) = (index.len() as u32, offset(&body));
    put(
        out,
        [
            MAGIC,
            end.wrapping_add(count.wrapping_mul(4)),
            0,
            BYTE_ORDER,
            count,
            if count == 0 { 0 } else { end },
        ],
    );
    put(out, directory);
    out.extend(body);
    put(out, index);
}

/// Bob Jenkins's hash of a `key` that is not empty, by which CRFsuite finds a string.
fn lookup3(key: &[u8]) -> u32 {
    let mut state = [0xDEAD_BEEF_u32.wrapping_add(key.len() as u32); 3];
    for (index, block) in key.chunks(12).enumerate() {
        if index > 0 {
            for (round, turn) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
                let [x, y, z] = [0, 1, 2].map(|step| (round + step) % 3);
                state[x] = state[x].wrapping_sub(state[z]) ^ state[z].rotate_left(turn);
                state[z] = state[z].wrapping_add(state[y]);
            }
        }
        for (word, bytes) in state.iter_mut().zip(block.chunks(4)) {
            *word =
                word.wrapping_add(bytes.iter().rfold(0, |sum, &byte| sum << 8 | u32::from(byte)));
        }
    }
    for (round, turn) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
        let [x, y] = [2, 1].map(|step| (round + step) % 3);
        state[x] = (state[x] ^ state[y]).wrapping_sub(state[y].rotate_left(turn));
    }
    state[2]
}
