use trellium_io::Moment;

#[test]
fn spellings_of_one_day_agree() {
    let day = Moment::parse("2024-01-31").unwrap();
    for cell in [
        "31/01/2024",
        "1/31/2024",
        "31.1.2024",
        "31 Jan 2024",
        "January 31st, 2024",
        "31JAN2024",
        "2024年1月31日",
        "Wed, 31 Jan 2024 00:00:00 GMT",
        "2024-01-31T00:00:00+02:00",
        "2024/01/31 12:00 AM",
        "2024-W05-3",
    ] {
        assert_eq!(Moment::parse(cell), Some(day), "{cell}");
    }
    for cell in ["2024Q2", "Q2 2024", "2024-04", "Apr 2024", "2024M04", "04/2024"] {
        assert_eq!(Moment::parse(cell), Moment::parse("2024-04-01"), "{cell}");
    }
}

#[test]
fn other_things_with_digits_are_no_dates() {
    for cell in [
        "2024",
        "1.5",
        "10-19",
        "1.2.3",
        "2024-13-40",
        "31 Feb 2024",
        "3 apples",
        "192.168.1.10",
        "1,250.50",
        "25:61",
        "A-12",
        "1st",
    ] {
        assert_eq!(Moment::parse(cell), None, "{cell}");
    }
}

#[test]
fn dates_run_backwards_only_if_no_reading_runs_forwards() {
    let falls = |cells: &[&str]| {
        Moment::run_backwards(cells.iter().map(|cell| Moment::parse(cell).unwrap()))
    };
    assert!(falls(&["02/01/24", "01/31/24", "01/30/24"]) && falls(&["10:05", "9:55"]));
    assert!(!falls(&["02/01/2024", "01/02/2024"]) && !falls(&["31/12/99", "01/01/00"]));
}
