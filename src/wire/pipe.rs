//! Reads a pipe with one system call for each message.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::future::BoxFuture;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::unix::pipe::Receiver;

use crate::timer::sleep;

const RECHECK: Duration = Duration::from_millis(20);

/// A short read means that a pipe is empty, unless its writer has put it in packet mode. tokio
/// therefore reads again each time, which is a twentieth of a turn. This reads again only once
/// things are quiet.
pub struct Pipe {
    receiver: Receiver,
    recheck: Option<BoxFuture<'static, ()>>,
    /// The last recheck found something, so more may be there.
    draining: bool,
}

impl Pipe {
    pub fn new(receiver: Receiver) -> Self {
        Self { receiver, recheck: None, draining: false }
    }
}

impl AsyncRead for Pipe {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if let Poll::Ready(read) = Pin::new(&mut self.receiver).poll_read(cx, buffer) {
            if buffer.remaining() > 0 && buffer.filled().ends_with(b"\n") {
                let _ = self.receiver.try_io(|| Err::<(), _>(io::ErrorKind::WouldBlock.into()));
                self.recheck.get_or_insert_with(|| Box::pin(sleep(RECHECK)));
            }
            return Poll::Ready(read);
        }
        if !self.draining {
            let Some(recheck) = &mut self.recheck else { return Poll::Pending };
            ready!(recheck.as_mut().poll(cx));
            self.recheck = None;
        }
        let packet = buffer.initialize_unfilled_to(buffer.remaining().min(4096));
        let read = rustix::io::read(&self.receiver, packet).map_err(io::Error::from);
        self.draining = read.is_ok();
        match read {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                // A recheck that was set while draining has yet to be polled.
                cx.waker().wake_by_ref();
                Poll::Pending
            }
            read => Poll::Ready(read.map(|length| buffer.advance(length))),
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use rustix::pipe::{PipeFlags, pipe_with};
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn every_packet_arrives_though_the_writer_falls_silent() {
        let (reader, writer) = pipe_with(PipeFlags::DIRECT).unwrap();
        for line in ["one\n", "two\n", "three\n"] {
            rustix::io::write(&writer, line.as_bytes()).unwrap();
        }
        let mut pipe = Pipe::new(Receiver::from_owned_fd(reader).unwrap());
        let mut seen = Vec::with_capacity(8192);
        while seen.len() < 14 {
            pipe.read_buf(&mut seen).await.unwrap();
        }
        assert_eq!(seen, b"one\ntwo\nthree\n");
    }
}
