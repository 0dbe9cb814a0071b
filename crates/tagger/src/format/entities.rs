//! Writing what was found in raw text: its spans as CSV, or its sentences as CoNLL-U.

use std::fmt::Write;

use trellium_io::{Source, csv_cell};

use super::Tagged;
use crate::Format;

impl Tagged<'_> {
    /// The columns of [`Self::span_rows`], without the `confidence` that may follow.
    pub const SPAN_COLUMNS: &'static str = "file,line,start,end,type,text";

    /// The name of the file.
    pub fn source(&self) -> &Source {
        &self.dialect.source
    }

    /// A row of CSV for each of the [`spans`](crate::Prediction::spans). Its `start` and `end` count code
    /// points from the start of the line that it starts on, and are empty if the file has only tokens.
    pub fn span_rows(&self) -> String {
        let (corpus, mut out) = (self.corpus, String::new());
        let file = self.dialect.source.to_string();
        for ((tokens, prediction), offsets) in
            corpus.ranges().zip(self.predictions).zip(corpus.offsets())
        {
            // The line that the last span starts on, and how far that is from the sentence's first.
            let (mut line, mut shift) = (corpus.lines[tokens.start], 0);
            for span in prediction.spans() {
                let own = tokens.start + span.tokens.start..tokens.start + span.tokens.end;
                _ = write!(out, "{},{},", csv_cell(&file, b','), corpus.lines[own.start]);
                if let Some(bytes) = corpus.bytes(own.clone()) {
                    let (start, end) =
                        (offsets[span.tokens.start][0], offsets[span.tokens.end - 1][1]);
                    if std::mem::replace(&mut line, corpus.lines[own.start]) != line {
                        shift = start
                            - corpus.raw.text[..bytes.start]
                                .chars()
                                .rev()
                                .take_while(|&mark| mark != '\n')
                                .count();
                    }
                    _ = write!(out, "{},{}", start - shift, end - shift);
                } else {
                    out.push(',');
                }
                _ = write!(
                    out,
                    ",{},{}",
                    csv_cell(&span.kind, b','),
                    csv_cell(&corpus.phrase(own), b',')
                );
                span.confidence.iter().for_each(|confidence| _ = write!(out, ",{confidence:.6}"));
                out.push('\n');
            }
        }
        out
    }

    /// The best labellings as CoNLL-U, with `# text` and `SpaceAfter=No`. The label goes in the field that
    /// the tagger was trained on. After any other corpus it is XPOS, or `NER=` in MISC if it marks spans.
    pub fn conllu(&self) -> String {
        let (corpus, layout, mut out) = (self.corpus, &self.tagger.layout, String::new());
        let name = layout.fields.as_ref().map(|fields| &*fields.names[fields.label]);
        let field = match layout.format {
            Format::Conllu => match name {
                Some(name) => ["LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL"]
                    .iter()
                    .position(|own| *own == name),
                None => layout.label.checked_sub(2).filter(|&field| field < 6),
            },
            _ => (!self.tagger.marks_spans()).then_some(2),
        };
        let file = self
            .dialect
            .source
            .to_string()
            .replace(|mark: char| mark.is_whitespace() || mark == '/', "_");
        let mut starts =
            corpus.offsets().map(|offsets| offsets.first().map_or(0, |token| token[0]));
        for (tokens, prediction) in corpus.ranges().zip(self.predictions) {
            let (line, start) = (corpus.lines[tokens.start], starts.next().unwrap_or(0));
            let text =
                Vec::from_iter(corpus.phrase(tokens.clone()).split_whitespace().map(str::to_owned))
                    .join(" ");
            _ = writeln!(out, "# sent_id = {file}:{line}:{start}\n# text = {text}");
            let best = prediction.best();
            for (position, token) in tokens.enumerate() {
                let (label, mut cells, mut notes) =
                    (self.tagger.label(best.labels[position]), ["_"; 7], Vec::new());
                notes.extend(
                    best.confidences.get(position).map(|value| format!("Confidence={value:.6}")),
                );
                match field {
                    Some(field) => cells[field] = label,
                    None => notes.push(format!("NER={label}")),
                }
                let is_joined = token + 1 < corpus.raw.offsets.len()
                    && corpus.raw.is_joined(token + 1)
                    && corpus.lines[token] == corpus.lines[token + 1];
                notes.extend(is_joined.then(|| "SpaceAfter=No".to_owned()));
                let notes = if notes.is_empty() { "_".to_owned() } else { notes.join("|") };
                let word = corpus.word(token).unwrap_or("_");
                _ = writeln!(out, "{}\t{word}\t{}\t{notes}", position + 1, cells.join("\t"));
            }
            out.push('\n');
        }
        out
    }
}
