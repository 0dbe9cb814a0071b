//! Files with every cell in quotes, as R and some spreadsheets write them. In any other file a
//! quote is a token.

use trellium_io::Block;

/// What stands between two quoted cells.
const JOINTS: [&str; 4] = ["\"\t\"", "\" \"", "\",\"", "\";\""];
/// The lines that decide.
const SAMPLE: usize = 50;

fn inside(line: &str) -> Option<&str> {
    line.trim_ascii().strip_prefix('"')?.strip_suffix('"')
}

/// The joint between cells, if most of the first lines are rows of quoted cells.
pub(super) fn joint(block: &Block) -> Option<&'static str> {
    let lines = block.lines().map(|(_, line)| line).filter(|line| !line.trim_ascii().is_empty());
    let lines: Vec<_> = lines.take(SAMPLE).map(inside).collect();
    let rows = |joint| lines.iter().flatten().filter(|line| line.contains(joint)).count();
    JOINTS.into_iter().find(|&joint| 2 * rows(joint) > lines.len())
}

/// The same lines without their quotes. Inside a cell, `""` and `\"` are a quote.
pub(super) fn remove(block: &Block, joint: &str) -> Block {
    let mut text = String::with_capacity(block.text.len());
    for (_, line) in block.lines() {
        let Some(cells) = inside(line) else {
            text.extend([line, "\n"]);
            continue;
        };
        for cell in cells.split(joint) {
            text.extend([&cell.replace("\"\"", "\"").replace("\\\"", "\""), &joint[1..2]]);
        }
        text.pop();
        text.push('\n');
    }
    Block { text, first_line: block.first_line }
}
