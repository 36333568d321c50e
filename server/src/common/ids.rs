//! Ids and hashes as text.

use rand::RngExt;
use sha2::{Digest, Sha256};

/// An id that nobody can guess.
pub fn random_id() -> String {
    draw_id(&mut rand::rng())
}

/// Like [`random_id`], for code that must give the same ids for the same seed.
pub fn draw_id(rng: &mut impl RngExt) -> String {
    format!("{:032x}", rng.random::<u128>())
}

/// The first `length` bytes of the SHA-256 hash, in hexadecimal.
pub fn hex_hash(data: impl AsRef<[u8]>, length: usize) -> String {
    let mut text = String::with_capacity(2 * length);
    for byte in Sha256::digest(data).iter().take(length) {
        text.extend([byte >> 4, byte & 15].map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])));
    }
    text
}
