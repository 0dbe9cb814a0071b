//! What a column's name suggests. A name alone decides nothing: the cells must bear it out.

/// The meaning of a usual name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Name {
    /// `id`, `user_id`, `index`, or no name at all.
    Id,
    /// `sentence`, `Sentence #`, `sequence_id`, `recording`.
    Sequence,
    /// `subject`, `state`.
    Group,
    /// `word`, `tokens`, `form`.
    Word,
    /// `text`, `message`.
    Text,
    /// `label`, `tag`, `class`, `target`.
    Label,
    /// `pos`, `ner_tags`, `chunk`: a label, or a feature beside one.
    Annotation,
    /// `date`, `order_date`, `timestamp`.
    Date,
    /// `time`, `year`, `frame`, `seconds`.
    Time,
    /// `month`, `hour`.
    PartOfDate,
}

/// Each meaning, its whole names, and the last words of longer names.
const NAMES: [(Name, &str, &str); 10] = [
    (Name::Id, "index idx row no nr rowid tokenid wordid docid documentid unnamed0", "id"),
    (Name::Sequence, "sentence sent", "sequence seq recording utterance"),
    (Name::Group, "", "subject state class label"),
    (Name::Word, "word words token tokens form", ""),
    (Name::Text, "text message", ""),
    (Name::Label, "label labels tag tags class target cats", ""),
    (Name::Annotation, "pos postag postags upos xpos ne ner nertag nertags chunk entity lemma", ""),
    (Name::Date, "", "date datetime timestamp ts epoch"),
    (Name::Time, "year day t frame times timems timesec", "time seconds"),
    (Name::PartOfDate, "period season quarter month week weekday hour minute", ""),
];

impl Name {
    /// What `name` suggests, in any letter case and with any marks between its words.
    pub fn of(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        // A unit may follow.
        let words = name
            .split(['(', '['])
            .next()
            .unwrap_or_default()
            .split(|mark: char| !mark.is_alphanumeric());
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        let is_in = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
        let whole = |name: &str| NAMES.iter().find(|(_, list, _)| is_in(list, name));
        let ending = |word: &str| NAMES.iter().find(|(.., list)| is_in(list, word));
        let (joined, Some(last)) = (words.concat(), words.last()) else {
            return matches!(name.trim(), "" | "#").then_some(Self::Id);
        };
        let counts = ["id", "idx", "index", "no", "nr", "num", "number"];
        let mut stems = counts.iter().filter_map(|count| joined.strip_suffix(count));
        if stems.any(|stem| whole(stem).or(ending(stem)).is_some_and(|of| of.0 == Self::Sequence)) {
            return Some(Self::Sequence);
        }
        // A sum "to date" is an amount.
        let ending = if words.ends_with(&["to", "date"]) { None } else { ending(last) };
        whole(&joined).or(ending).map(|&(meaning, ..)| meaning)
    }
}
