//! The targets as a bar chart: a panel for each row in which subjects are compared.

use crate::report::{Figures, number};
use crate::rows::{Table, Unit};
use crate::subject::Subject;

const COLUMNS: usize = 2;
const PANEL_WIDTH: usize = 440;
const PANEL_HEIGHT: usize = 130;
const BAR_START: usize = 90;
const LONGEST_BAR: f64 = 270.0;
const MARGIN: usize = 16;

pub fn svg(figures: &[Figures]) -> String {
    let panels: Vec<_> = figures.iter().filter_map(panel).collect();
    let (width, height) =
        (COLUMNS * PANEL_WIDTH, panels.len().div_ceil(COLUMNS) * PANEL_HEIGHT + MARGIN);
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>The switchboard beside cat and other ACP proxies</title>
<rect width="100%" height="100%" rx="6" fill="#fff"/>
"##
    );
    for (index, panel) in panels.iter().enumerate() {
        let (x, y) =
            (index % COLUMNS * PANEL_WIDTH + MARGIN, index / COLUMNS * PANEL_HEIGHT + MARGIN);
        svg += &format!("<g transform=\"translate({x} {y})\">\n{panel}</g>\n");
    }
    svg + "</svg>\n"
}

fn panel(Figures { row, series }: &Figures) -> Option<String> {
    let Table::Targets(target) = row.table else { return None };
    let bars: Vec<_> =
        series.iter().filter_map(|one| Some((one.subject, one.median(target.unit)?))).collect();
    let most = bars.iter().map(|(_, value)| *value).fold(0.0, f64::max);
    if bars.len() < 2 || matches!(target.unit, Unit::WakeUps) {
        return None;
    }
    let better =
        if matches!(target.unit, Unit::Rate | Unit::MegabytesPerSecond) { "more" } else { "less" };
    let (label, unit) = (&row.label, target.unit.name());
    let mut panel = format!(
        r##"<text y="12"><tspan font-weight="bold">{label}</tspan><tspan dx="6" font-size="11" fill="#59636e">{unit}, {better} is better</tspan></text>
"##
    );
    for (index, (subject, value)) in bars.into_iter().enumerate() {
        let color = match subject {
            Subject::Switchboard => "#0969da",
            Subject::Cat => "#d1d9e0",
            _ => "#818b98",
        };
        let (top, length) = (24 + index * 21, (value / most * LONGEST_BAR).max(1.0) as usize);
        let (name, value, baseline, end) =
            (subject.name(), number(value), top + 13, BAR_START + length + 6);
        panel += &format!(
            r#"<text y="{baseline}">{name}</text><rect x="{BAR_START}" y="{top}" width="{length}" height="16" fill="{color}"/><text x="{end}" y="{baseline}">{value}</text>
"#
        );
    }
    Some(panel)
}
