//! The CPU figures as a bar chart, with a scale for each scenario.

use crate::report::{Row, name};

const ROW_HEIGHT: usize = 20;
const LONGEST_BAR: f64 = 400.0;

pub fn draw(rows: &[Row]) -> String {
    let cpu = |row: &Row| Some(row.result.as_ref().ok()?.cpu_micros_each());
    let (mut shapes, mut y) = (String::new(), ROW_HEIGHT * 5 / 2);
    for group in rows.chunk_by(|a, b| a.scenario == b.scenario) {
        let most = group.iter().filter_map(cpu).fold(0.0, f64::max);
        shapes += &format!(r#"<text x="10" y="{y}" font-weight="bold">{}</text>"#, name(&group[0].scenario));
        for row in group {
            let width = cpu(row).map_or(0.0, |cpu| cpu / most * LONGEST_BAR);
            let label = cpu(row).map_or("failed".into(), |cpu| format!("{cpu:.2}"));
            let colour = if row.product.is_yfork() { "#2563eb" } else { "#a3a3a3" };
            shapes += &format!(r#"<text x="110" y="{y}">{}</text>"#, name(&row.product));
            shapes += &format!(r#"<rect x="230" y="{}" width="{width:.1}" height="14" fill="{colour}"/>"#, y - 11);
            shapes += &format!("<text x=\"{:.0}\" y=\"{y}\">{label}</text>\n", 236.0 + width);
            y += ROW_HEIGHT;
        }
        y += ROW_HEIGHT / 2;
    }
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{y}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/>
<text x="10" y="22" font-size="15">Server CPU per delivery in µs (less is better)</text>
{shapes}</svg>
"#
    )
}
