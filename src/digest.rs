//! Digests as text.

use sha2::{Digest, Sha256};

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A stand-in for `source` in a file's name: the first `bytes` of its SHA-256.
pub fn short(source: impl AsRef<[u8]>, bytes: usize) -> String {
    hex(&Sha256::digest(source)[..bytes])
}
