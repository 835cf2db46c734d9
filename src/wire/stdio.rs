//! The switchboard's own stdin and stdout.

use std::io::{self, Read};

use tokio::io::{AsyncRead, AsyncWriteExt};

use super::outbox::Output;

type Input = Box<dyn AsyncRead + Send + Unpin>;

/// Opens both, inside the runtime. Flush the output before leaving: a file or terminal is written
/// on another thread.
pub fn open() -> io::Result<(Input, Output)> {
    #[cfg(unix)]
    let (input, output) = polled::open()?;
    #[cfg(not(unix))]
    let (input, output) = (None, None);
    let input = input.map_or_else(read_on_thread, Ok)?;
    Ok((input, output.unwrap_or_else(|| Box::new(tokio::io::stdout()))))
}

/// A read of tokio's own stdin cannot be cancelled, and would keep the runtime from ending.
fn read_on_thread() -> io::Result<Input> {
    const CHUNK: usize = 64 << 10;
    let (reader, mut writer) = tokio::io::duplex(CHUNK);
    let runtime = tokio::runtime::Handle::current();
    std::thread::Builder::new().name("stdin".into()).spawn(move || {
        let mut chunk = vec![0; CHUNK];
        loop {
            match io::stdin().read(&mut chunk) {
                Ok(read @ 1..) if runtime.block_on(writer.write_all(&chunk[..read])).is_ok() => {}
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    })?;
    Ok(Box::new(reader))
}

/// Asks for a 1 MiB pipe, which moves large messages in far fewer steps. Only Linux has them.
#[cfg(unix)]
pub fn enlarge_pipe(_pipe: impl std::os::fd::AsFd) {
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(_pipe, 1 << 20);
}

/// Whether whatever is written to stderr would land among the messages, as after `2>&1`.
pub fn stderr_is_stdout() -> bool {
    #[cfg(unix)]
    if let (Ok(out), Ok(err)) = (rustix::fs::fstat(io::stdout()), rustix::fs::fstat(io::stderr())) {
        use std::io::IsTerminal;
        return (out.st_dev, out.st_ino) == (err.st_dev, err.st_ino) && !io::stderr().is_terminal();
    }
    false
}

#[cfg(unix)]
mod polled {
    use std::io;
    use std::os::fd::{BorrowedFd, OwnedFd};
    use std::pin::Pin;
    use std::sync::Arc;
    use std::task::{Context, Poll};

    use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
    use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
    use tokio::net::unix::pipe::{Receiver, Sender};

    use super::{Input, Output};
    use crate::wire::pipe::Pipe;

    /// Whichever of stdin and stdout is a pipe or a socket.
    pub fn open() -> io::Result<(Option<Input>, Option<Output>)> {
        let mut modes = Modes(Vec::new());
        let input = modes.unblock(rustix::stdio::stdin())?;
        let output = modes.unblock(rustix::stdio::stdout())?;
        let modes = Arc::new(modes);
        // These types only call `read` and `write`, which suit a socket as well.
        let input = input.map(Receiver::from_owned_fd_unchecked).transpose()?.map(Pipe::new);
        let output = output.map(Sender::from_owned_fd_unchecked).transpose()?;
        Ok((
            input.map(|stream| Box::new(Polled { stream, _modes: modes.clone() }) as Input),
            output.map(|stream| Box::new(Polled { stream, _modes: modes }) as Output),
        ))
    }

    /// The flags to put back. Our parent shares them, and stdin and stdout may be one socket, so
    /// they are restored only when both are dropped.
    struct Modes(Vec<(BorrowedFd<'static>, OFlags)>);

    impl Modes {
        fn unblock(&mut self, fd: BorrowedFd<'static>) -> io::Result<Option<OwnedFd>> {
            match FileType::from_raw_mode(fstat(fd)?.st_mode) {
                FileType::Fifo => super::enlarge_pipe(fd),
                FileType::Socket => {}
                _ => return Ok(None),
            }
            let flags = fcntl_getfl(fd)?;
            fcntl_setfl(fd, flags | OFlags::NONBLOCK)?;
            self.0.push((fd, flags));
            fd.try_clone_to_owned().map(Some)
        }
    }

    impl Drop for Modes {
        fn drop(&mut self) {
            for (fd, flags) in self.0.iter().rev() {
                let _ = fcntl_setfl(fd, *flags);
            }
        }
    }

    struct Polled<T> {
        stream: T,
        _modes: Arc<Modes>,
    }

    impl AsyncRead for Polled<Pipe> {
        fn poll_read(
            mut self: Pin<&mut Self>,
            cx: &mut Context,
            buffer: &mut ReadBuf,
        ) -> Poll<io::Result<()>> {
            Pin::new(&mut self.stream).poll_read(cx, buffer)
        }
    }

    impl AsyncWrite for Polled<Sender> {
        fn poll_write(
            mut self: Pin<&mut Self>,
            cx: &mut Context,
            bytes: &[u8],
        ) -> Poll<io::Result<usize>> {
            Pin::new(&mut self.stream).poll_write(cx, bytes)
        }

        fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
            Poll::Ready(Ok(()))
        }

        fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
            Poll::Ready(Ok(()))
        }
    }
}
