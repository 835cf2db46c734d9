//! A JSON array written one item to a line, with nothing in it that a terminal would act on.

use std::io::{self, Write};

use serde::Serialize;

use crate::escape::escaped_json;

pub struct JsonArray<W> {
    out: W,
    started: bool,
}

impl<W: Write> JsonArray<W> {
    pub fn new(out: W) -> Self {
        Self { out, started: false }
    }

    pub fn push(&mut self, item: &impl Serialize) -> io::Result<()> {
        let before = if std::mem::replace(&mut self.started, true) { ',' } else { '[' };
        write!(self.out, "{before}\n{}", escaped_json(&serde_json::to_string(item)?))
    }

    pub fn finish(mut self) -> io::Result<()> {
        writeln!(self.out, "{}]", if self.started { '\n' } else { '[' })
    }
}
