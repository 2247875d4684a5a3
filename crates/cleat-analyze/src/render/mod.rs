//! A report as text or as a page, and what it shows to have changed.

mod changes;
mod text;

pub use changes::changes;
pub use text::text;

use crate::report::Report;

/// One file that needs no other. The report is data in it, which the page's script shows as text.
pub fn html(report: &Report) -> String {
    // With no `<` in it, the data cannot end its element.
    let data =
        serde_json::to_string(report).expect("a report is plain data").replace('<', "\\u003c");
    let (style, page) = (include_str!("report.css"), include_str!("report.html"));
    let script =
        [include_str!("common.js"), include_str!("charts.js"), include_str!("page.js")].concat();
    format!(
        "{page}<style>\n{style}</style>\n<script id=\"report\" type=\"application/json\">{data}</script>\n\
         <script>\n{script}</script>\n"
    )
}
