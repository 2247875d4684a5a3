//! Cuts an option string into words.
//!
//! The specification says only that a folder may be in double quotes, so the rules are those that
//! existing programs rely on. They differ from a shell's: `-DC='x'` must stay a character constant.

use crate::OptionError;

/// Double quotes group text and are dropped. Single quotes do the same around a whole word, or
/// around a macro's text that holds a space; elsewhere they stay. A backslash protects a double
/// quote, a backslash or a space.
pub fn split(text: &str) -> Result<Vec<String>, OptionError> {
    let is_gap = |c: char| c.is_ascii_whitespace() || c == '\0' || c == '\x0b';
    let mut words = Vec::new();
    let mut rest = text.trim_start_matches(is_gap);
    while !rest.is_empty() {
        let mut word = String::new();
        let mut quoted = false;
        while let Some(c) = rest.chars().next().filter(|&c| quoted || !is_gap(c)) {
            rest = &rest[c.len_utf8()..];
            match c {
                '"' => quoted = !quoted,
                '\\' if rest.starts_with(['"', '\\', ' ']) => {
                    word.push_str(&rest[..1]);
                    rest = &rest[1..];
                }
                '\'' if !quoted => match single_quoted(rest, &word) {
                    Some((text, after)) => {
                        word.push_str(&text);
                        rest = after;
                    }
                    None => word.push(c),
                },
                '\0' => word.push(' '),
                _ => word.push(c),
            }
        }
        if quoted {
            return Err(OptionError::OpenQuote);
        }
        words.push(word);
        rest = rest.trim_start_matches(is_gap);
    }
    Ok(words)
}

/// The text that [`split`] reads as this one word.
pub fn quote(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=./+,".contains(c))
    {
        return word.into();
    }
    format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\""))
}

/// What a single quote after `word` adds to it, and the text that follows. `None` for an apostrophe,
/// as in `-I/home/o'neill`.
fn single_quoted<'a>(rest: &'a str, word: &str) -> Option<(String, &'a str)> {
    let (inside, after) = rest.split_once('\'').filter(|(inside, _)| !inside.contains('\0'))?;
    match word {
        "" | "-I" | "-D" => Some((inside.into(), after)),
        _ if word.contains('\'') => None,
        _ if matches!(inside, " " | "\"" | "\\\\") => Some((format!("'{inside}'"), after)),
        _ if word.ends_with('=') && inside.contains(' ') => Some((inside.into(), after)),
        _ => None,
    }
}
