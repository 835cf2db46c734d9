//! Markdown in which nothing that was said can pass for the document's own structure.

use std::io::{self, Write};

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::transcript::Journal;
use crate::transcript::model::{Block, Body, Part, ToolCall};
use crate::transcript::text::{one_line, printable};

const ESCAPE_ROUNDS: usize = 8;

pub fn markdown(journal: &Journal, out: &mut impl Write) -> io::Result<()> {
    let state = journal.state();
    writeln!(out, "# {}\n", literal(&super::title(state)))?;
    writeln!(out, "Folder: {}", code_span(&state.cwd.to_string_lossy()))?;
    for turn in journal.turns() {
        let turn = turn?;
        if turn.number > 0 {
            writeln!(out, "\n## User · {}", turn.at.strftime("%F %R UTC"))?;
        }
        turn.prompt.iter().try_for_each(|block| write_block(out, block))?;
        for reply in &turn.replies {
            writeln!(out, "\n## {}", literal(&super::byline(reply)))?;
            reply.parts.iter().try_for_each(|part| write_part(out, part))?;
            if let Some(remark) = reply.ending.remark() {
                writeln!(out, "\n*{}*", literal(&remark))?;
            }
        }
    }
    Ok(())
}

fn write_part(out: &mut impl Write, part: &Part) -> io::Result<()> {
    match part {
        Part::Message(block) => write_block(out, block),
        Part::Thought(words) => write!(out, "\n*Thinking:*\n\n{}", quoted(words)),
        Part::Tool(call) => write_call(out, call),
        Part::Notice(words) => writeln!(out, "\n*{}*", literal(words)),
        Part::Plan(entries) if entries.is_empty() => Ok(()),
        Part::Plan(entries) => {
            writeln!(out, "\n**Plan**\n")?;
            entries.iter().try_for_each(|entry| writeln!(out, "- {}", entry.line(literal)))
        }
    }
}

fn write_block(out: &mut impl Write, block: &Block) -> io::Result<()> {
    match block {
        Block::Text(words) => write!(out, "\n{}", quoted(words)),
        Block::Attachment(file) => {
            writeln!(out, "\nAttached {}", code_span(&file.label()))?;
            match &file.body {
                Some(Body::Text(contents)) => write!(out, "\n{}", fenced("", contents)),
                _ => Ok(()),
            }
        }
    }
}

fn write_call(out: &mut impl Write, call: &ToolCall) -> io::Result<()> {
    let (actor, title) = (if call.delegated { "Subagent tool" } else { "Tool" }, call.title.trim());
    if title.contains('\n') {
        write!(out, "\n**{actor}** ({})\n\n{}", call.outcome(), fenced("", title))?;
    } else {
        writeln!(out, "\n**{actor}** {} ({})", code_span(title), call.outcome())?;
    }
    for diff in &call.diffs {
        write!(out, "\n{}", fenced("diff", &diff.unified()))?;
    }
    match call.output() {
        output if output.is_empty() => Ok(()),
        output => write!(out, "\n{}", fenced("", &output)),
    }
}

const DIALECTS: [Options; 3] = [
    Options::empty(),
    Options::ENABLE_TABLES,
    Options::ENABLE_TABLES.union(Options::ENABLE_FOOTNOTES),
];

/// Prose keeps its formatting. The quote around it ends any block that it leaves open.
fn quoted(prose: &str) -> String {
    let lines = printable(prose);
    let mut quote: String =
        lines.trim_matches('\n').lines().flat_map(|line| ["> ", line, "\n"]).collect();
    // An escape can change what counts as code, and so can a reader's dialect.
    for _ in 0..ESCAPE_ROUNDS {
        let escaped =
            DIALECTS.iter().fold(quote.clone(), |text, dialect| escape_active(&text, *dialect));
        if escaped == quote {
            return quote;
        }
        quote = escaped;
    }
    fenced("", prose)
}

/// Outside code, escapes what would be HTML, and images, which load when the page is opened.
fn escape_active(markdown: &str, options: Options) -> String {
    let events = Parser::new_ext(markdown, options).into_offset_iter();
    let code = events.filter_map(|(event, range)| {
        matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))).then_some(range)
    });
    let mut code = code.peekable();
    let mut out = String::with_capacity(markdown.len());
    let mut escaped = false;
    for (index, c) in markdown.char_indices() {
        while code.next_if(|range| range.end <= index).is_some() {}
        let rest = &markdown[index + c.len_utf8()..];
        let active = match c {
            '<' => rest.starts_with(|c: char| c.is_ascii_alphabetic() || "/!?".contains(c)),
            '!' => rest.starts_with('['),
            _ => false,
        };
        if active && !escaped && code.peek().is_none_or(|range| index < range.start) {
            out.push('\\');
        }
        escaped = c == '\\' && !escaped;
        out.push(c);
    }
    out
}

fn fenced(language: &str, contents: &str) -> String {
    let contents = printable(contents);
    let fence = backticks_beyond(&contents, 3);
    format!("{fence}{language}\n{}\n{fence}\n", contents.trim_end_matches('\n'))
}

fn code_span(contents: &str) -> String {
    let contents = printable(contents).replace('\n', " ");
    let ticks = backticks_beyond(&contents, 1);
    let pad = if ticks.len() > 1 || contents.is_empty() { " " } else { "" };
    format!("{ticks}{pad}{contents}{pad}{ticks}")
}

fn backticks_beyond(contents: &str, at_least: usize) -> String {
    let longest = contents.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

/// One line that reads as it was written.
fn literal(words: &str) -> String {
    let escape = |c| r"\`*_[]<>#&~|$".contains(c).then_some('\\').into_iter().chain([c]);
    one_line(words).chars().flat_map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIECES: [&str; 22] = [
        "`", "```", "````", "~~~", "\n", "\n\n", "\r", "\t", "    ", "\\", "<div>", "<!--",
        "<b x='", "'>", "![a](u)", "# h", "|", "|-|-|", "- ", "> ", "a", "\x1b[1m",
    ];

    #[test]
    fn an_image_in_a_footnote_does_not_load() {
        let page = quoted("a[^1]\n\n[^1]: a note\n\n    ![x](x.png)");
        let mut events = Parser::new_ext(&page, Options::ENABLE_FOOTNOTES);
        assert!(!events.any(|event| matches!(event, Event::Start(Tag::Image { .. }))), "{page}");
    }

    #[test]
    fn no_text_escapes_its_block_or_becomes_html() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let text: String = (0..10).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
            let inline = format!("x {} {}\n", code_span(&text), literal(&text));
            let page = [quoted(&text), fenced("", &text), inline, "## End\n".into()].join("\n");
            let (mut depth, mut headings) = (0, Vec::new());
            for (event, range) in Parser::new_ext(&page, Options::ENABLE_TABLES).into_offset_iter()
            {
                match event {
                    Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => {
                        panic!("{text:?} is active in {page:?}")
                    }
                    Event::Start(tag) => {
                        if depth == 0 && matches!(tag, Tag::Heading { .. }) {
                            headings.push(&page[range]);
                        }
                        depth += 1;
                    }
                    Event::End(_) => depth -= 1,
                    _ => {}
                }
            }
            assert_eq!(headings, ["## End\n"], "{page:?}");
        }
    }

    #[test]
    fn code_in_prose_is_left_as_written() {
        let prose = "Use `Vec<u8>`, not <b>:\n```rust\nvec![<T>::new()]\n```";
        let expected = "> Use `Vec<u8>`, not \\<b>:\n> ```rust\n> vec![<T>::new()]\n> ```\n";
        assert_eq!(quoted(prose), expected);
    }
}
