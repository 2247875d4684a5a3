//! Source text with marks around the parts that can be simplified.
//!
//! `⟦simple¦text⟧` stands for `text`, and promises that the kernel stays free of races and undefined
//! behavior with `simple` in its place, if it still compiles. So a reduced kernel is a valid one.

use std::fmt::Display;
use std::ops::Range;

/// A part that may become `simple`. If that starts with a parenthesis, the part may also become any
/// part inside it that has the same `simple`.
pub fn replaceable(simple: impl Display, text: impl Display) -> String {
    format!("⟦{simple}¦{text}⟧")
}

pub fn optional(text: impl Display) -> String {
    replaceable("", text)
}

/// The text without marks. Whatever is written twice and must stay equal needs this.
pub fn plain(marked: &str) -> String {
    let pieces = marked.split('⟦').map(|piece| piece.split_once('¦').map_or(piece, |it| it.1));
    pieces.flat_map(|piece| piece.split('⟧')).collect()
}

/// The plain text, indented by its braces.
pub fn source(marked: &str) -> String {
    let (mut depth, mut source) = (0, String::new());
    for line in plain(marked).lines().map(str::trim).filter(|line| !line.is_empty()) {
        source += &"    ".repeat(depth - usize::from(line.starts_with('}')));
        source += line;
        source.push('\n');
        depth = depth + line.matches('{').count() - line.matches('}').count();
    }
    source
}

struct Part<'a> {
    span: Range<usize>,
    simple: &'a str,
}

/// In the order in which they start.
fn parts(marked: &str) -> Vec<Part<'_>> {
    let (mut parts, mut open) = (Vec::new(), Vec::new());
    for (at, sign) in marked.match_indices(['⟦', '⟧']) {
        let after = at + sign.len();
        if sign == "⟦" {
            let (simple, _) = marked[after..].split_once('¦').expect("a mark has two halves");
            open.push(parts.len());
            parts.push(Part { span: at..at, simple });
        } else {
            parts[open.pop().expect("marks nest")].span.end = after;
        }
    }
    parts
}

/// Simplifies `marked` for as long as `still_fails` holds.
pub fn reduce(mut marked: String, mut still_fails: impl FnMut(&str) -> bool) -> String {
    loop {
        let before = marked.len();
        // Statements go first, from the last, so that uses go before their declarations.
        let mut end = marked.len();
        while let Some(span) = last_optional(&marked, end) {
            let candidate = [&marked[..span.start], &marked[span.end..]].concat();
            end = span.end - 1;
            if still_fails(&candidate) {
                (marked, end) = (candidate, span.start);
            }
        }
        let mut next = 0;
        while let Some(candidates) = simplifications(&marked, next) {
            match candidates.into_iter().find(|candidate| still_fails(candidate)) {
                Some(candidate) => marked = candidate,
                None => next += 1,
            }
        }
        if marked.len() == before {
            return marked;
        }
    }
}

fn last_optional(marked: &str, end: usize) -> Option<Range<usize>> {
    let optional = parts(marked).into_iter().filter(|part| part.simple.is_empty());
    optional.map(|part| part.span).filter(|span| span.end <= end).max_by_key(|span| span.end)
}

/// The texts in which the expression at `position` is simpler, or `None` past the last.
fn simplifications(marked: &str, position: usize) -> Option<Vec<String>> {
    let parts: Vec<_> = parts(marked).into_iter().filter(|part| !part.simple.is_empty()).collect();
    let (Part { span, simple }, later) = parts.get(position..)?.split_first()?;
    let inner = later.iter().take_while(|part| part.span.end < span.end);
    let alike = inner.filter(|part| part.simple == *simple && simple.starts_with('('));
    let texts = [*simple].into_iter().chain(alike.map(|part| &marked[part.span.clone()]).take(3));
    Some(texts.map(|text| [&marked[..span.start], text, &marked[span.end..]].concat()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reducing_keeps_only_what_the_failure_needs() {
        let value = |text: &str| replaceable("(1)", text);
        let sum = value(&format!("{} + {}", value("a"), value("bad")));
        let body = optional(format!("x = {sum} * {};\n", value("b"))) + &optional("y = 2;\n");
        let marked = format!("{{\n{}{body}}}\n", optional("z = 3;\n"));
        assert_eq!(source(&marked), "{\n    z = 3;\n    x = a + bad * b;\n    y = 2;\n}\n");
        let reduced = reduce(marked, |candidate| candidate.contains("bad"));
        assert_eq!(source(&reduced), "{\n    x = bad * (1);\n}\n");
    }
}
