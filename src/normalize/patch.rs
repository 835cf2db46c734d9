//! Reads unified diffs and `*** Begin Patch` text as pairs of old and new text.
//!
//! Models miscount lines and leave out headers, so nothing here is rejected.

#[derive(Debug, Default, PartialEq)]
pub struct Hunk {
    pub path: Option<String>,
    /// `None` where the patch adds the file.
    pub old: Option<String>,
    pub new: String,
}

pub fn hunks(patch: &str) -> Vec<Hunk> {
    let mut reader = Reader::default();
    let mut lines = patch.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let bare = line.trim_end();
        let header = |prefix| bare.strip_prefix(prefix).map(str::to_owned);
        if let Some(path) = header("*** Add File: ") {
            reader.file(path, true);
            reader.open();
        } else if let Some(path) =
            header("*** Update File: ").or_else(|| header("*** Delete File: "))
        {
            reader.file(path, false);
            reader.open();
        } else if let Some(path) = header("*** Move to: ") {
            reader.hunks.pop();
            reader.file(path, false);
            reader.open();
        } else if let Some(old) = bare.strip_prefix("--- ").filter(|_| reader.old_lines_due == 0)
            && let Some(new) = lines.next_if(|next| next.starts_with("+++ "))
        {
            let (old, new) = (file_name(old), file_name(&new[4..]));
            let is_git = (old.starts_with("a/") || old == "/dev/null")
                && (new.starts_with("b/") || new == "/dev/null");
            let path = if new == "/dev/null" { old } else { new };
            let skipped = if is_git && path != "/dev/null" { 2 } else { 0 };
            reader.file(path[skipped..].to_owned(), old == "/dev/null");
        } else if let Some(range) = bare.strip_prefix("@@") {
            reader.open();
            let old = range.split_whitespace().next().and_then(|old| old.strip_prefix('-'));
            let count = |old: &str| old.split_once(',').map_or(Some(1), |(_, n)| n.parse().ok());
            reader.old_lines_due = old.and_then(count).unwrap_or(0);
        } else {
            reader.line(line);
        }
    }
    reader.hunks
}

fn file_name(header: &str) -> &str {
    header.split('\t').next().unwrap_or(header).trim_end()
}

#[derive(Default)]
struct Reader {
    hunks: Vec<Hunk>,
    path: Option<String>,
    adds_file: bool,
    in_hunk: bool,
    /// While lines are due, `--- x` is the removal of `-- x`.
    old_lines_due: usize,
    last_mark: u8,
}

impl Reader {
    fn file(&mut self, path: String, adds_file: bool) {
        (self.path, self.adds_file, self.in_hunk) = (Some(path), adds_file, false);
    }

    fn open(&mut self) {
        let hunk = Hunk {
            path: self.path.clone(),
            old: (!self.adds_file).then(String::new),
            new: String::new(),
        };
        if self.hunks.last() != Some(&hunk) {
            self.hunks.push(hunk);
        }
        self.in_hunk = true;
    }

    fn line(&mut self, line: &str) {
        let Some(hunk) = self.hunks.last_mut().filter(|_| self.in_hunk) else { return };
        let (mark, text) = match line.as_bytes()[0] {
            mark @ (b' ' | b'-' | b'+') => (mark, Some(&line[1..])),
            b'\n' | b'\r' => (b' ', Some(line)),
            // "\ No newline at end of file"
            b'\\' => (self.last_mark, None),
            _ => {
                (self.in_hunk, self.old_lines_due) = (false, 0);
                return;
            }
        };
        let old = hunk.old.as_mut().filter(|_| mark != b'+');
        if old.is_some() && text.is_some() {
            self.old_lines_due = self.old_lines_due.saturating_sub(1);
        }
        for side in old.into_iter().chain((mark != b'-').then_some(&mut hunk.new)) {
            match text {
                Some(text) => side.extend([text.strip_suffix('\n').unwrap_or(text), "\n"]),
                None => drop(side.pop()),
            }
        }
        self.last_mark = mark;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hunk(path: &str, old: Option<&str>, new: &str) -> Hunk {
        Hunk { path: Some(path.into()), old: old.map(Into::into), new: new.into() }
    }

    #[test]
    fn a_git_diff_of_several_files() {
        let patch = "diff --git a/q.sql b/q.sql\n--- a/q.sql\n+++ b/q.sql\n@@ -1,2 +1,2 @@\n keep\n\
            --- old\n+++ new\n\\ No newline at end of file\n\
            --- /dev/null\n+++ b/n.txt\n@@ -0,0 +1 @@\n+made\n";
        let expected =
            [hunk("q.sql", Some("keep\n-- old\n"), "keep\n++ new"), hunk("n.txt", None, "made\n")];
        assert_eq!(hunks(patch), expected);
    }

    #[test]
    fn a_begin_patch_envelope() {
        let patch = "*** Begin Patch\n*** Add File: n\n+made\n*** Update File: a\n*** Move to: b\n\
            @@ fn x\n-1\n+2\n@@\n-3\n+4\n*** Delete File: d\n*** End Patch";
        let expected = [
            hunk("n", None, "made\n"),
            hunk("b", Some("1\n"), "2\n"),
            hunk("b", Some("3\n"), "4\n"),
            hunk("d", Some(""), ""),
        ];
        assert_eq!(hunks(patch), expected);
    }

    #[test]
    fn prose_is_no_patch() {
        assert_eq!(hunks("- a list\n+ of things\n"), []);
    }
}
