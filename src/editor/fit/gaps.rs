//! Keeps a large output out of a message while the levels around it are put together, each of
//! which would copy it.

use std::borrow::Cow;

/// Stands on both sides of a gap's number. JSON text cannot hold it.
const MARK: char = '\0';
/// Shorter text is cheap to copy, and left in place it lets an unchanged message be recognized.
const LARGE: usize = 64 << 10;

#[derive(Default)]
pub struct Gaps<'p>(Vec<Cow<'p, str>>);

impl<'p> Gaps<'p> {
    /// What to write in the place of `part`.
    pub fn leave(&mut self, part: Cow<'p, str>) -> Cow<'p, str> {
        if part.len() < LARGE {
            return part;
        }
        self.0.push(part);
        format!("{MARK}{}{MARK}", self.0.len() - 1).into()
    }

    pub fn fill<'m>(&self, message: Cow<'m, str>) -> Cow<'m, str> {
        if self.0.is_empty() || !message.contains(MARK) {
            return message;
        }
        let pieces = message.split(MARK).enumerate().map(|(index, piece)| match index % 2 {
            0 => piece,
            _ => &self.0[piece.parse::<usize>().expect("`leave` wrote it")],
        });
        pieces.collect::<Vec<_>>().concat().into()
    }
}
