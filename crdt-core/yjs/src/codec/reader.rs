//! A strict reader of lib0's encoding, which allocates nothing on the sender's word.

use yrs::ClientID;

use super::DecodeError;

/// JavaScript's `Number.MAX_SAFE_INTEGER`: lib0 throws on more.
const MAX_INTEGER: u64 = (1 << 53) - 1;
const MAX_CLIENTS: usize = 1 << 20;
/// In each byte of a number but its last.
const CONTINUES: u8 = 0x80;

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

    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8], DecodeError> {
        self.0.split_off(..len).ok_or(DecodeError::Truncated)
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8, DecodeError> {
        self.0.split_off_first().copied().ok_or(DecodeError::Truncated)
    }

    #[inline(always)]
    pub fn uint(&mut self) -> Result<u64, DecodeError> {
        require_safe(self.groups()?)
    }

    /// A signed integer as sign and magnitude, since lib0 has a negative zero.
    pub fn int(&mut self) -> Result<(bool, u64), DecodeError> {
        let bits = self.groups()?;
        Ok((bits & 0x40 != 0, require_safe((bits & 0x3f) | (bits >> 7 << 6))?))
    }

    /// Joins the low seven bits of up to eight bytes. Loading a document is largely this, so it has no loop whose end
    /// the processor would have to guess.
    #[inline(always)]
    fn groups(&mut self) -> Result<u64, DecodeError> {
        if let [only @ ..CONTINUES, rest @ ..] = self.0 {
            self.0 = rest;
            return Ok((*only).into());
        }
        let word = self.0.first_chunk().map_or_else(|| padded(self.0), |bytes| u64::from_le_bytes(*bytes));
        let ends = !word & u64::from_le_bytes([CONTINUES; 8]);
        if ends == 0 {
            return Err(if self.0.len() < 8 { DecodeError::Truncated } else { DecodeError::OutOfRange("number") });
        }
        self.take(ends.trailing_zeros() as usize / 8 + 1)?;
        let bytes = word & (ends ^ (ends - 1));
        let pairs = (bytes & 0x007f_007f_007f_007f) | ((bytes & 0x7f00_7f00_7f00_7f00) >> 1);
        let halves = (pairs & 0x0000_3fff_0000_3fff) | ((pairs & 0x3fff_0000_3fff_0000) >> 2);
        Ok((halves & 0x0fff_ffff) | ((halves & 0x0fff_ffff_0000_0000) >> 4))
    }

    /// A number of things that follow, each of at least one byte.
    #[inline]
    pub fn count(&mut self) -> Result<usize, DecodeError> {
        usize::try_from(self.uint()?).ok().filter(|&count| count <= self.0.len()).ok_or(DecodeError::Truncated)
    }

    /// A number of clients that follow. It is bounded, since each takes a few bytes here and dozens in memory.
    pub fn client_count(&mut self) -> Result<usize, DecodeError> {
        Some(self.count()?).filter(|count| *count <= MAX_CLIENTS).ok_or(DecodeError::OutOfRange("number of clients"))
    }

    #[inline(always)]
    pub fn client(&mut self) -> Result<ClientID, DecodeError> {
        self.uint().map(ClientID::new)
    }

    /// A clock or a length in clocks. yrs computes with these as `i32`.
    #[inline(always)]
    pub fn clock(&mut self) -> Result<u32, DecodeError> {
        let clock = i32::try_from(self.uint()?).map_err(|_| DecodeError::OutOfRange("clock"))?;
        Ok(clock.unsigned_abs())
    }

    #[inline]
    pub fn bytes(&mut self) -> Result<&'a [u8], DecodeError> {
        let len = self.count()?;
        self.take(len)
    }

    pub fn string(&mut self) -> Result<&'a str, DecodeError> {
        str::from_utf8(self.bytes()?).map_err(|_| DecodeError::InvalidUtf8)
    }

    /// A checked string's bytes, and its length in UTF-16. For short ASCII it is quicker than [`Self::string`].
    #[inline]
    pub fn text(&mut self) -> Result<(&'a [u8], usize), DecodeError> {
        let bytes = self.bytes()?;
        if bytes.is_ascii() {
            return Ok((bytes, bytes.len()));
        }
        str::from_utf8(bytes).map_err(|_| DecodeError::InvalidUtf8)?;
        // Each character has one byte that continues none, and one of four bytes is two units.
        let units = |byte: &u8| u8::from(byte & 0xc0 != 0x80) + u8::from(*byte >= 0xf0);
        Ok((bytes, bytes.chunks(64).map(|chunk| usize::from(chunk.iter().map(units).sum::<u8>())).sum()))
    }
}

#[inline]
fn require_safe(number: u64) -> Result<u64, DecodeError> {
    if number <= MAX_INTEGER { Ok(number) } else { Err(DecodeError::OutOfRange("number")) }
}

/// Fewer than eight bytes, followed by some that end no number.
#[inline(never)]
fn padded(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(u64::MAX, |word, byte| (word << 8) | u64::from(*byte))
}

#[cfg(test)]
mod tests {
    use yrs::encoding::write::Write;

    use super::*;

    #[test]
    fn reads_numbers_of_every_length_whatever_follows() {
        let numbers = (0..=53).flat_map(|bits| [(1 << bits) - 1, 0x15_a5c3_3c96_69f1 >> bits]);
        for (number, after) in numbers.flat_map(|it: u64| [&[][..], &[0], &[0xff; 9]].map(|after| (it, after))) {
            let (mut unsigned, mut negative) = (Vec::new(), Vec::new());
            unsigned.write_var(number);
            negative.write_var(-(number as i64));
            assert_eq!(Reader::new(&unsigned[..unsigned.len() - 1]).uint(), Err(DecodeError::Truncated));
            assert_eq!(Reader::new(&[&negative, after].concat()).int(), Ok((number > 0, number)));
            unsigned.extend(after);
            let mut reader = Reader::new(&unsigned);
            assert_eq!((reader.uint(), reader.rest()), (Ok(number), after));
        }
    }

    #[test]
    fn refuses_numbers_that_javascript_cannot_hold() {
        let too_large = Err(DecodeError::OutOfRange("number"));
        assert_eq!(Reader::new(b"\x80\x80\x80\x80\x80\x80\x80\x10").uint(), too_large);
        assert_eq!(Reader::new(b"\x80\x80\x80\x80\x80\x80\x80\x80\x00").uint(), too_large);
        assert_eq!(Reader::new(b"\x80\x80\x80\x80\x80\x80\x80\x20").int().map(|it| it.1), too_large);
    }
}
