//! The charts of the library.

use trellium::plot::{Bars, Lines, States};

/// The texts of a chart.
fn texts(svg: &str) -> Vec<&str> {
    assert!(!svg.contains("NaN") && !svg.contains("inf"));
    svg.split("</text>").filter_map(|part| Some(part.rsplit_once('>')?.1.trim())).collect()
}

#[test]
fn axes_get_round_ticks_whatever_the_range() {
    let chart = |points: &[(f64, f64)]| Lines::new("x", "y").line("a", points.to_vec());
    for (chart, ticks) in [
        (chart(&[(1.0, 0.1), (3.0, 0.31)]), ["2", "0.3"]),
        (chart(&[(0.0, 5.0), (1e-3, 4.0), (1e4, f64::NAN), (1e3, 9.0)]).log_x(), ["0.001", "1000"]),
        (chart(&[(7.0, 50.0)]).including_zero(), ["7", "0"]),
        (chart(&[(-1e200, 2.0), (1e200, 30.0)]).log_y(), ["-1e200", "20"]),
    ] {
        let svg = chart.to_svg().unwrap();
        assert!(ticks.iter().all(|tick| texts(&svg).contains(tick)), "{:?}", texts(&svg));
    }
    assert!(chart(&[(0.0, f64::INFINITY)]).to_svg().is_err());
}

#[test]
fn bars_carry_their_names_and_ratios() {
    let svg = Bars::new("Speed").bar("a <b>", 41.7).bar("c", 0.52).to_svg().unwrap();
    assert!(["a &lt;b&gt;", "42×", "0.5×"].iter().all(|text| texts(&svg).contains(text)));
    assert!(Bars::new("Speed").bar("a", 0.0).to_svg().is_err());
}

#[test]
fn a_long_series_stays_a_small_file_and_keeps_its_peak() {
    let (names, mut values) = (["x".to_owned()], vec![0.0; 200_000]);
    values[12_345] = 100.0;
    let states: Vec<u32> = (0..200_000).map(|frame| frame / 50 % 3).collect();
    let svg = States::new(&names, &values, &states).to_svg().unwrap();
    assert!(svg.len() < 200_000 && texts(&svg).contains(&"100"));
    assert!(States::new(&names, &values, &states[1..]).to_svg().is_err());
}

#[test]
fn a_short_episode_in_a_long_series_shows() {
    let mut states = vec![0; 100_000];
    states[50_003] = 1;
    let (names, values) = (["x".to_owned()], vec![0.0; states.len()]);
    assert!(
        trellium::plot::States::new(&names, &values, &states).to_svg().unwrap().contains("state 1")
    );
}
