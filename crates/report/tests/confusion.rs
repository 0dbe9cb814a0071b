//! Scores against a worked example.

use trellium_report::Confusion;

#[test]
fn confusion_matches_a_worked_example() {
    let mut confusion = Confusion::new(["b", "unused"]);
    (0..3).for_each(|_| confusion.add(0, 0));
    let mut rest = Confusion::new(["a", "b", "c"]);
    [(0, 0), (0, 1), (0, 1), (1, 2)].into_iter().for_each(|(truth, said)| rest.add(truth, said));
    confusion.merge(&rest);
    assert_eq!((confusion.total(), confusion.errors(), confusion.count("a", "b")), (7, 3, 2));
    let scores: Vec<_> =
        confusion.classes().iter().map(|c| (c.precision, c.recall, c.f1)).collect();
    assert_eq!(scores, [(1.0, 1.0 / 3.0, 0.5), (0.6, 0.75, 2.0 / 3.0), (0.0, 0.0, 0.0)]);
    assert_eq!(confusion.mistakes().iter().map(|m| m.count).collect::<Vec<_>>(), [2, 1]);
}
