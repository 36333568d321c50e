//! A strict reader of lib0's encoding, which allocates nothing on the sender's word.

use yrs::ClientID;

use super::DecodeError;

/// JavaScript's `Number.MAX_SAFE_INTEGER`: lib0 throws on more.
const MAX_INTEGER: u64 = (1 << 53) - 1;
const MAX_CLIENTS: usize = 1 << 20;
const MAX_HIGHER_BYTES: usize = 7;

#[derive(Clone)]
pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The bytes not read yet.
    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn finish(self) -> Result<(), DecodeError> {
        if self.is_empty() { Ok(()) } else { Err(DecodeError::TrailingBytes) }
    }

    /// Runs `read`, and also returns the bytes that it consumed.
    pub fn spanning<T, E>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<(T, &'a [u8]), E> {
        let start = self.0;
        let value = read(self)?;
        Ok((value, &start[..start.len() - self.0.len()]))
    }

    pub fn take(&mut self, len: usize) -> Result<&'a [u8], DecodeError> {
        self.0.split_off(..len).ok_or(DecodeError::Truncated)
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8, DecodeError> {
        self.0.split_off_first().copied().ok_or(DecodeError::Truncated)
    }

    #[inline]
    pub fn uint(&mut self) -> Result<u64, DecodeError> {
        let first = self.byte()?;
        if first < 0x80 { Ok(first.into()) } else { self.higher_bits(first & 0x7f, 7) }
    }

    /// A signed integer as sign and magnitude, since lib0 has a negative zero.
    pub fn int(&mut self) -> Result<(bool, u64), DecodeError> {
        let first = self.byte()?;
        let magnitude = if first < 0x80 { (first & 0x3f).into() } else { self.higher_bits(first & 0x3f, 6)? };
        Ok((first & 0x40 != 0, magnitude))
    }

    /// Every item holds client ids of five bytes, so loading a document is largely this loop.
    #[inline]
    fn higher_bits(&mut self, low: u8, low_bits: usize) -> Result<u64, DecodeError> {
        let mut value = u64::from(low);
        for index in 0..MAX_HIGHER_BYTES {
            let byte = *self.0.get(index).ok_or(DecodeError::Truncated)?;
            value |= u64::from(byte & 0x7f) << (low_bits + 7 * index);
            if byte < 0x80 {
                self.0 = &self.0[index + 1..];
                return if value <= MAX_INTEGER { Ok(value) } else { Err(DecodeError::OutOfRange("number")) };
            }
        }
        Err(DecodeError::OutOfRange("number"))
    }

    /// A number of things that follow, each of at least one byte.
    pub fn count(&mut self) -> Result<usize, DecodeError> {
        usize::try_from(self.uint()?).ok().filter(|&count| count <= self.0.len()).ok_or(DecodeError::Truncated)
    }

    /// A number of clients that follow. It is bounded, since each takes a few bytes here and dozens in memory.
    pub fn client_count(&mut self) -> Result<usize, DecodeError> {
        Some(self.count()?).filter(|count| *count <= MAX_CLIENTS).ok_or(DecodeError::OutOfRange("number of clients"))
    }

    #[inline]
    pub fn client(&mut self) -> Result<ClientID, DecodeError> {
        self.uint().map(ClientID::new)
    }

    /// A clock or a length in clocks. yrs computes with these as `i32`.
    #[inline]
    pub fn clock(&mut self) -> Result<u32, DecodeError> {
        let clock = i32::try_from(self.uint()?).map_err(|_| DecodeError::OutOfRange("clock"))?;
        Ok(clock.unsigned_abs())
    }

    pub fn bytes(&mut self) -> Result<&'a [u8], DecodeError> {
        let len = self.count()?;
        self.take(len)
    }

    pub fn string(&mut self) -> Result<&'a str, DecodeError> {
        str::from_utf8(self.bytes()?).map_err(|_| DecodeError::InvalidUtf8)
    }
}
