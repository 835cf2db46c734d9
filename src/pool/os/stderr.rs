//! An agent's stderr: all of it goes to the log, and the end is kept for error messages.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio_util::sync::CancellationToken;

use crate::escape::escaped;
use crate::secrets::Secrets;
use crate::timer::timeout;

const LINES: usize = 12;
const SHOWN_BYTES: usize = 400;
/// Far more than is logged or shown, so that a secret is masked whole before its line is cut.
const KEPT_BYTES: usize = 16 << 10;
/// How long to wait for the end of a pipe that the agent's children may hold open.
const CATCH_UP: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Tail {
    /// The last line is the unfinished one.
    lines: Arc<Mutex<VecDeque<Vec<u8>>>>,
    ended: CancellationToken,
    secrets: Secrets,
}

impl Tail {
    pub fn drain(
        stderr: impl AsyncRead + Send + Unpin + 'static,
        agent: String,
        secrets: Secrets,
    ) -> Self {
        let lines = Arc::new(Mutex::new(VecDeque::from([Vec::new()])));
        let tail = Self { lines, ended: CancellationToken::new(), secrets };
        let writer = tail.clone();
        tokio::spawn(async move {
            let mut stderr = BufReader::new(stderr);
            while let Ok(bytes @ [_, ..]) = stderr.fill_buf().await {
                let read = bytes.len();
                writer.push(bytes, &agent);
                stderr.consume(read);
                // A flood of log lines must not hold up the messages.
                tokio::task::yield_now().await;
            }
            writer.push(b"\n", &agent);
            writer.ended.cancel();
        });
        tail
    }

    fn push(&self, bytes: &[u8], agent: &str) {
        let mut lines = self.lines.lock();
        for part in bytes.split_inclusive(|byte| *byte == b'\n') {
            let line = lines.back_mut().expect("one line is always open");
            line.extend(&part[..part.len().min(KEPT_BYTES - line.len())]);
            if !part.ends_with(b"\n") {
                continue;
            }
            match &*self.clean(line) {
                "" => line.clear(),
                text => {
                    tracing::info!("{agent}: {text}");
                    lines.push_back(Vec::new());
                }
            }
            if lines.len() > LINES + 1 {
                lines.pop_front();
            }
        }
    }

    fn clean(&self, line: &[u8]) -> String {
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(line)).to_string();
        escaped(&self.secrets.redact(text.trim_end())).into_owned()
    }

    pub fn text(&self) -> String {
        let shorten = |line: String| match line.floor_char_boundary(SHOWN_BYTES) {
            end if end < line.len() => format!("{}…", &line[..end]),
            _ => line,
        };
        let lines: Vec<_> =
            self.lines.lock().iter().map(|line| shorten(self.clean(line))).collect();
        lines.join("\n").trim_end().to_owned()
    }

    /// Waits for what an agent that has exited wrote last.
    pub async fn caught_up(&self) {
        let _ = timeout(CATCH_UP, self.ended.cancelled()).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn tail_of(stderr: Vec<u8>) -> String {
        let secrets = Secrets::default();
        secrets.learn_env([("KEY", "top-secret-key")].into_iter());
        let tail = Tail::drain(std::io::Cursor::new(stderr), "agent".into(), secrets);
        tail.ended.cancelled().await;
        tail.text()
    }

    #[tokio::test]
    async fn keeps_the_last_lines_as_plain_text() {
        let mut stderr = "noise\n".repeat(10_000).into_bytes();
        stderr.extend(b"\x1b[31mbad key top-\x1b[1msecret-key\x1b[0m\r\n\n\xff unfinished");
        let tail = tail_of(stderr).await;
        assert!(tail.ends_with("noise\nbad key [redacted]\n\u{fffd} unfinished"), "{tail}");
        assert_eq!(tail.lines().count(), LINES);
    }

    #[tokio::test]
    async fn cutting_a_long_line_shows_no_part_of_a_secret() {
        let line = format!("{}top-secret-key{}", "x".repeat(SHOWN_BYTES - 10), "y".repeat(1 << 20));
        assert!(tail_of(line.into_bytes()).await.ends_with("x[redacted]…"));
    }
}
