//! A document's text. The protocol counts lines from 0 and columns in UTF-16, and Clang counts
//! lines from 1 and columns in bytes. What lies outside the text is moved to its nearest end.

use std::ops::Range;

use serde_json::{Value, json};

pub struct Text {
    pub content: String,
    line_starts: Vec<usize>,
}

/// A call whose parenthesis is still open.
pub struct Call<'t> {
    pub name: &'t str,
    /// The argument that is being written, from 0.
    pub argument: usize,
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl Text {
    pub fn new(content: String) -> Self {
        let ends = content.match_indices(['\n', '\r']).map(|(at, _)| at);
        let ends = ends.filter(|&at| !content[at..].starts_with("\r\n"));
        let line_starts = [0].into_iter().chain(ends.map(|at| at + 1)).collect();
        Self { content, line_starts }
    }

    /// The bytes of a line, without its end.
    pub fn line(&self, line: usize) -> Range<usize> {
        let Some(&start) = self.line_starts.get(line) else {
            return self.content.len()..self.content.len();
        };
        let end = self.line_starts.get(line + 1).copied().unwrap_or(self.content.len());
        start..start + self.content[start..end].trim_end_matches(['\n', '\r']).len()
    }

    /// The same without its indentation.
    pub fn code_of_line(&self, line: usize) -> Range<usize> {
        let line = self.line(line);
        line.end - self.content[line.clone()].trim_start().len()..line.end
    }

    pub fn offset(&self, position: &Value) -> Option<usize> {
        let line = self.line(position["line"].as_u64()? as usize);
        let (wanted, mut column) = (position["character"].as_u64()? as usize, 0);
        let found = self.content[line.clone()].char_indices().find(|(_, c)| {
            column += c.len_utf16();
            column > wanted
        });
        Some(found.map_or(line.end, |(at, _)| line.start + at))
    }

    pub fn line_at(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) - 1
    }

    pub fn position(&self, offset: usize) -> Value {
        let line = self.line_at(offset);
        let before = &self.content[self.line_starts[line]..offset];
        json!({ "line": line, "character": before.encode_utf16().count() })
    }

    pub fn range(&self, bytes: Range<usize>) -> Value {
        json!({ "start": self.position(bytes.start), "end": self.position(bytes.end) })
    }

    /// The word or the sign that starts `column` bytes into a line.
    pub fn token(&self, line: usize, column: usize) -> Range<usize> {
        let line = self.line(line);
        let start = (line.start..=line.start.saturating_add(column).min(line.end))
            .rfind(|&at| self.content.is_char_boundary(at))
            .unwrap_or(line.start);
        let sign = self.content[start..line.end].chars().next().map_or(0, char::len_utf8);
        start..self.word(start).end.max(start + sign)
    }

    /// The word that touches `offset`, which may be empty.
    pub fn word(&self, offset: usize) -> Range<usize> {
        let (before, after) = self.content.split_at(offset);
        let end = self.content.len() - after.trim_start_matches(is_in_word).len();
        before.trim_end_matches(is_in_word).len()..end
    }

    /// The calls around `offset`, innermost last. Other brackets count as calls without a name.
    pub fn calls_around(&self, offset: usize) -> Vec<Call<'_>> {
        let (before, mut calls) = (&self.content[..offset], Vec::<Call>::new());
        let mut characters = before.char_indices().peekable();
        while let Some((at, c)) = characters.next() {
            let rest = &before[at..];
            let skipped = match c {
                '/' if rest.starts_with("//") => rest.find(['\n', '\r']),
                '/' if rest.starts_with("/*") => rest[2..].find("*/").map(|len| len + 4),
                '"' | '\'' => quoted_len(rest, c),
                _ => Some(0),
            };
            let end = skipped.map_or(offset, |len| at + len);
            while characters.next_if(|&(next, _)| next < end).is_some() {}
            match c {
                '(' => {
                    let name = &before[self.word(before[..at].trim_end().len())];
                    calls.push(Call { name, argument: 0 });
                }
                '[' => calls.push(Call { name: "", argument: 0 }),
                ')' | ']' => _ = calls.pop(),
                ',' => calls.last_mut().into_iter().for_each(|call| call.argument += 1),
                // No call reaches past these, so one that was left open does not haunt the rest.
                ';' | '{' | '}' => calls.clear(),
                _ => {}
            }
        }
        calls
    }
}

/// The length of the literal that starts `text`. One that is left open ends with its line.
fn quoted_len(text: &str, mark: char) -> Option<usize> {
    let mut is_escaped = false;
    let (last, _) = text.char_indices().skip(1).find(|&(_, c)| {
        let ends = !is_escaped && (c == mark || c == '\n');
        is_escaped = !is_escaped && c == '\\';
        ends
    })?;
    Some(last + 1)
}
