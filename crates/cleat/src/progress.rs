//! A count of finished steps, on a terminal's last line. A pipe gets nothing.

use std::env;
use std::io::{self, IsTerminal, Write};

pub struct Progress {
    noun: &'static str,
    done: usize,
    total: usize,
    is_shown: bool,
}

impl Progress {
    pub fn new(total: usize, noun: &'static str) -> Self {
        let is_dumb = env::var_os("TERM").is_some_and(|name| name == "dumb");
        // Output that goes through a pipe may reach the same terminal at any moment.
        let is_shown = io::stderr().is_terminal() && io::stdout().is_terminal() && !is_dumb;
        let progress = Self { noun, done: 0, total, is_shown };
        progress.draw();
        progress
    }

    /// Counts a step. The line is away while `print` runs.
    pub fn advance<T>(&mut self, print: impl FnOnce() -> T) -> T {
        self.show("");
        let printed = print();
        self.done += 1;
        self.draw();
        printed
    }

    fn draw(&self) {
        self.show(&format!("{} of {} {}", self.done, self.total, self.noun));
    }

    fn show(&self, line: &str) {
        if self.is_shown {
            _ = write!(io::stderr(), "\r\x1b[K{line}");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.show("");
    }
}
