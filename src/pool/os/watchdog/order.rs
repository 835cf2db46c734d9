//! What the switchboard tells the watchdog. The only answer is the id of a tree that is gone.
//!
//! After an upgrade the two can be of different versions, so this format only ever grows.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

/// A kind, an id and a value. Records of one size keep the descriptors with their order.
type Record = [[u8; 8]; 3];
const PIPES_SPACE: usize = rustix::cmsg_space!(ScmRights(3));

#[derive(Clone, Copy, Debug)]
pub enum Order {
    /// A process marked with this id is about to start.
    Expect {
        id: u64,
        grace: Duration,
    },
    /// It has started. Its pipes come with this order.
    Started {
        id: u64,
        pid: u32,
    },
    End {
        id: u64,
    },
    /// Trees may have changed.
    Look,
}

impl Order {
    pub fn send(self, socket: impl AsFd, pipes: &[BorrowedFd]) -> io::Result<()> {
        let record: Record = match self {
            Self::Expect { id, grace } => [1, id, grace.as_millis().min(u32::MAX.into()) as u64],
            Self::Started { id, pid } => [2, id, pid.into()],
            Self::End { id } => [3, id, 0],
            Self::Look => [4, 0, 0],
        }
        .map(u64::to_be_bytes);
        let mut space = [MaybeUninit::uninit(); PIPES_SPACE];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !pipes.is_empty() {
            control.push(SendAncillaryMessage::ScmRights(pipes));
        }
        sendmsg(socket, &[IoSlice::new(record.as_flattened())], &mut control, SendFlags::empty())?;
        Ok(())
    }

    pub fn receive(socket: impl AsFd) -> io::Result<(Self, Vec<OwnedFd>)> {
        let mut record = Record::default();
        let mut space = [MaybeUninit::uninit(); PIPES_SPACE];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let mut into = [IoSliceMut::new(record.as_flattened_mut())];
        if recvmsg(socket, &mut into, &mut control, RecvFlags::empty())?.bytes < size_of::<Record>()
        {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mut pipes = Vec::new();
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(received) = message {
                pipes.extend(received);
            }
        }
        let order = match record.map(u64::from_be_bytes) {
            [1, id, millis] => Self::Expect { id, grace: Duration::from_millis(millis) },
            [2, id, pid] => Self::Started { id, pid: pid as u32 },
            [3, id, _] => Self::End { id },
            _ => Self::Look,
        };
        Ok((order, pipes))
    }
}
