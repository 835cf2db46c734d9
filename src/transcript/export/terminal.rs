//! A thread on a terminal. The only escape codes are our own, and only our headings start a line.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use crate::transcript::Journal;
use crate::transcript::model::{Block, Part, ToolCall};
use crate::transcript::text::{local_time, one_line, printable};

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

pub fn terminal(journal: &Journal, out: &mut impl Write) -> io::Result<()> {
    let state = journal.state();
    writeln!(out, "{BOLD}{}{BOLD:#}", super::title(state))?;
    writeln!(out, "{DIM}{}{DIM:#}", one_line(&state.cwd.to_string_lossy()))?;
    for turn in journal.turns() {
        let turn = turn?;
        if turn.number > 0 {
            let (number, at) = (turn.number, local_time(turn.at));
            writeln!(out, "\n{BOLD}User{BOLD:#} {DIM}turn {number}, {at}{DIM:#}")?;
        }
        turn.prompt.iter().try_for_each(|block| write_block(out, block))?;
        for reply in &turn.replies {
            writeln!(out, "\n{BOLD}{}{BOLD:#}", super::byline(reply))?;
            reply.parts.iter().try_for_each(|part| write_part(out, part))?;
            if let Some(remark) = reply.ending.remark() {
                indented(out, 2, AnsiColor::Yellow.on_default(), &remark)?;
            }
        }
    }
    Ok(())
}

fn write_part(out: &mut impl Write, part: &Part) -> io::Result<()> {
    match part {
        Part::Message(block) => write_block(out, block),
        Part::Thought(words) => indented(out, 2, DIM, &format!("Thinking: {words}")),
        Part::Notice(words) => indented(out, 2, DIM, &format!("[{words}]")),
        Part::Tool(call) => write_call(out, call),
        Part::Plan(entries) => {
            entries.iter().try_for_each(|entry| indented(out, 2, PLAIN, &entry.line(one_line)))
        }
    }
}

fn write_block(out: &mut impl Write, block: &Block) -> io::Result<()> {
    match block {
        Block::Text(words) => indented(out, 2, PLAIN, words),
        Block::Attachment(file) => indented(out, 2, DIM, &format!("[{}]", file.label())),
    }
}

fn write_call(out: &mut impl Write, call: &ToolCall) -> io::Result<()> {
    let heading = format!("• {} ({})", printable(&call.title), call.outcome());
    indented(out, 2, AnsiColor::Cyan.on_default(), &heading)?;
    for diff in &call.diffs {
        for line in diff.unified().lines() {
            let style = match line.as_bytes().first() {
                Some(b'+') => AnsiColor::Green.on_default(),
                Some(b'-') => AnsiColor::Red.on_default(),
                _ => DIM,
            };
            indented(out, 4, style, line)?;
        }
    }
    indented(out, 4, DIM, &call.output())
}

fn indented(out: &mut impl Write, indent: usize, style: Style, text: &str) -> io::Result<()> {
    let text = printable(text);
    let mut lines = text.trim_matches('\n').lines();
    lines.try_for_each(|line| writeln!(out, "{:indent$}{style}{line}{style:#}", ""))
}
