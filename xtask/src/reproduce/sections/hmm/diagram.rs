//! The graphical model, drawn.

const RADIUS: f64 = 25.0;
const STEP: f64 = 190.0;
const STYLE: &str = "stroke=\"#2d323a\" stroke-width=\"1.6\"";

type Point = (f64, f64);

/// Three time steps, each with its state, its component and its frame.
pub(super) fn svg() -> String {
    let mut parts = vec![arrow((115.0, 45.0), (115.0 + 90.0, 45.0))];
    for (step, time) in [0.0, 1.0, 2.0].into_iter().zip(["t−1", "t", "t+1"]) {
        let x = 205.0 + STEP * step;
        let (state, component, frame) = ((x, 45.0), (x + 75.0, 130.0), (x, 215.0));
        let next = (x + if step < 2.0 { STEP } else { 125.0 }, state.1);
        parts.extend(
            [(state, next), (state, component), (state, frame), (component, frame)]
                .map(|(from, to)| arrow(from, to)),
        );
        parts.push(node(state, "q", time, "#fff"));
        parts.push(node(component, "z", time, "#fbe3cf"));
        parts.push(node(frame, "y", time, "#c9ced6"));
    }
    for (y, name) in [(50, "state"), (135, "component"), (220, "frame")] {
        parts.push(format!(
            "<text x=\"10\" y=\"{y}\" font-family=\"sans-serif\" font-size=\"14\">{name}</text>"
        ));
    }
    parts.extend([112, 697].map(|x| format!("<text x=\"{x}\" y=\"47\">…</text>")));
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"740\" height=\"260\" \
         viewBox=\"0 0 740 260\" font-family=\"Georgia, serif\" font-size=\"19\" fill=\"#2d323a\">\n\
         <rect width=\"740\" height=\"260\" fill=\"#fff\"/>\n\
         <marker id=\"arrow\" markerWidth=\"7\" markerHeight=\"6\" refX=\"6\" refY=\"3\" \
         orient=\"auto\"><path d=\"M0 0L7 3L0 6z\"/></marker>\n{}\n</svg>\n",
        parts.join("\n")
    )
}

fn node((x, y): Point, name: &str, time: &str, fill: &str) -> String {
    format!(
        "<circle cx=\"{x}\" cy=\"{y}\" r=\"{RADIUS}\" fill=\"{fill}\" {STYLE}/>\
         <text x=\"{x}\" y=\"{}\" text-anchor=\"middle\" font-style=\"italic\">{name}\
         <tspan dy=\"6\" font-size=\"12\">{time}</tspan></text>",
        y + 3.0
    )
}

/// An arrow between the rims of two nodes.
fn arrow(from: Point, to: Point) -> String {
    let (dx, dy) = (to.0 - from.0, to.1 - from.1);
    let rim = (RADIUS + 1.0) / dx.hypot(dy);
    let [(x1, y1), (x2, y2)] = [rim, 1.0 - rim].map(|t| (from.0 + t * dx, from.1 + t * dy));
    format!("<path d=\"M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}\" {STYLE} marker-end=\"url(#arrow)\"/>")
}
