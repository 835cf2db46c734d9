//! Logs go to stderr and to a file that all switchboards share. Neither can hold up the caller.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tracing::level_filters::LevelFilter;

use crate::escape::escaped;
use crate::private;
use crate::secrets::Secrets;

const LEVEL_VARIABLE: &str = "ACP_SWITCHBOARD_LOG";
const MAX_LINE: usize = 4 << 10;
/// Lines that would take a queue beyond this are counted and dropped.
const MAX_QUEUE: usize = 256 << 10;
const FLUSH_TIMEOUT: Duration = Duration::from_millis(200);

/// Starts logging. The folder holds two files of up to `max_bytes` each.
pub fn init(logs: &Path, max_bytes: usize, secrets: Secrets) -> Flush {
    let file = LogFile { folder: logs.to_owned(), max_bytes };
    let mut queues = vec![Queue::new(move |text| file.append(text))];
    if !crate::wire::stdio::stderr_is_stdout() {
        queues.push(Queue::new(|text| io::stderr().write_all(text.as_bytes())));
    }
    let setting = std::env::var(LEVEL_VARIABLE).ok().filter(|level| !level.is_empty());
    let level = setting.map_or(Ok(LevelFilter::INFO), |level| level.parse());
    let log = Log { queues: queues.clone(), secrets, max_line: MAX_LINE.min(max_bytes / 2) };
    let _ = tracing_subscriber::fmt()
        .with_max_level(*level.as_ref().unwrap_or(&LevelFilter::INFO))
        .with_target(false)
        .with_writer(Arc::new(log))
        .try_init();
    if let Err(error) = level {
        tracing::warn!("{LEVEL_VARIABLE}: {error}");
    }
    // The default hook would write secrets, and wait on stderr.
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Flush(queues)
}

/// When dropped, gives the last lines a moment to be written.
#[must_use = "keep it until the program ends"]
pub struct Flush(Vec<Arc<Queue>>);

impl Drop for Flush {
    fn drop(&mut self) {
        let deadline = Instant::now() + FLUSH_TIMEOUT;
        for queue in &self.0 {
            queue.changed.wait_while_until(&mut queue.state.lock(), |state| state.busy, deadline);
        }
    }
}

struct Log {
    queues: Vec<Arc<Queue>>,
    secrets: Secrets,
    max_line: usize,
}

/// Each write is one whole event.
impl Write for &Log {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(event);
        let text = self.secrets.redact(text.trim_end());
        let text = escaped(&text[..text.floor_char_boundary(self.max_line)]);
        let line = format!(
            "[{}] {}\n",
            std::process::id(),
            &text[..text.floor_char_boundary(self.max_line)]
        );
        self.queues.iter().for_each(|queue| queue.push(&line));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

type Destination = dyn Fn(&str) -> io::Result<()> + Send + Sync;

/// Lines on their way to one destination. Its thread starts with the first line.
struct Queue {
    write: Box<Destination>,
    state: Mutex<Pending>,
    changed: Condvar,
}

#[derive(Default)]
struct Pending {
    text: String,
    dropped: usize,
    /// Text is waiting or being written.
    busy: bool,
    started: bool,
}

impl Queue {
    fn new(write: impl Fn(&str) -> io::Result<()> + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { write: Box::new(write), state: Mutex::default(), changed: Condvar::new() })
    }

    fn push(self: &Arc<Self>, line: &str) {
        let mut state = self.state.lock();
        if state.text.len() + line.len() > MAX_QUEUE {
            state.dropped += 1;
            return;
        }
        state.text.push_str(line);
        state.busy = true;
        if !state.started {
            let queue = self.clone();
            state.started =
                std::thread::Builder::new().name("log".into()).spawn(move || queue.run()).is_ok();
        }
        self.changed.notify_all();
    }

    fn run(&self) {
        loop {
            let mut state = self.state.lock();
            state.busy = !state.text.is_empty();
            self.changed.notify_all();
            self.changed.wait_while(&mut state, |state| !state.busy);
            let (mut text, dropped) =
                (std::mem::take(&mut state.text), std::mem::take(&mut state.dropped));
            drop(state);
            if dropped > 0 {
                text += &format!(
                    "[{}] {dropped} lines came too fast to be logged\n",
                    std::process::id()
                );
            }
            let _ = (self.write)(&text);
        }
    }
}

/// Opened anew for each write, because another switchboard may have rotated it.
struct LogFile {
    folder: PathBuf,
    max_bytes: usize,
}

impl LogFile {
    fn append(&self, mut text: &str) -> io::Result<()> {
        private::create_folder(&self.folder)?;
        let open = |path| private::file().create(true).append(true).read(true).open(path);
        let lock: File = open(self.folder.join("lock"))?;
        lock.lock()?;
        let current = self.folder.join("switchboard.log");
        while !text.is_empty() {
            let mut file = open(current.clone())?;
            let used = file.metadata()?.len() as usize;
            let fits = &text[..text.floor_char_boundary(self.max_bytes.saturating_sub(used))];
            match fits.rfind('\n') {
                Some(end) => {
                    file.write_all(&text.as_bytes()[..=end])?;
                    text = &text[end + 1..];
                }
                None if used > 0 => fs::rename(&current, self.folder.join("switchboard.old.log"))?,
                None => text = text.split_once('\n').map_or("", |(_, rest)| rest),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writers_share_one_bound_and_keep_the_newest_lines_whole() {
        let folder = tempfile::tempdir().unwrap();
        let file = || LogFile { folder: folder.path().to_owned(), max_bytes: 100 };
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    (0..20).for_each(|_| file().append(&"123456789\n".repeat(7)).unwrap())
                });
            }
        });
        file().append("last\n").unwrap();
        let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
        assert_eq!(read("switchboard.old.log"), "123456789\n".repeat(10));
        assert_eq!(read("switchboard.log"), "last\n");
    }
}
