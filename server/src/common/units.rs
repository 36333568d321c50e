//! Times and sizes, as settings spell them.

use std::time::Duration;

/// Reads `500ms`, `30s`, `15m`, `12h` or `30d`. A bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    const CENTURY: u64 = 100 * 365 * 86_400_000;
    let units = [("ms", 1), ("", 1000), ("s", 1000), ("m", 60_000), ("h", 3_600_000), ("d", 86_400_000)];
    let millis = parse_quantity(text, &units).filter(|&millis| millis <= CENTURY);
    millis.map(Duration::from_millis).ok_or_else(|| "expected a time such as 30s, 15m, 12h or 30d".into())
}

/// Like [`parse_duration`], for a time after which data is deleted. `90` meant as days must not pass as seconds.
pub fn parse_lifetime(text: &str) -> Result<Duration, String> {
    if text.trim().parse::<u64>().is_ok() {
        return Err(format!("give the time a unit, such as {}d for days", text.trim()));
    }
    parse_duration(text)
}

/// Reads `4096`, `64KiB`, `32MiB` or `1GiB`, and `kB`, `MB` or `GB` as powers of ten.
pub fn parse_size(text: &str) -> Result<usize, String> {
    let binary = [("", 1), ("b", 1), ("kib", 1 << 10), ("mib", 1 << 20), ("gib", 1 << 30)];
    let decimal = [("kb", 1_000), ("mb", 1_000_000), ("gb", 1_000_000_000)];
    let bytes = parse_quantity(text, &binary).or_else(|| parse_quantity(text, &decimal));
    bytes.and_then(|bytes| bytes.try_into().ok()).ok_or_else(|| "expected a size such as 4096, 64KiB or 32MiB".into())
}

fn parse_quantity(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let (_, factor) = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit.trim_start()))?;
    number.parse::<u64>().ok()?.checked_mul(*factor).filter(|&quantity| quantity > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_quantities_with_units() {
        assert_eq!(parse_duration("30d"), Ok(Duration::from_secs(30 * 86_400)));
        assert_eq!(parse_duration("90"), Ok(Duration::from_secs(90)));
        assert_eq!(parse_size("2 mib"), Ok(2 << 20));
        assert_eq!(parse_size("20MB"), Ok(20_000_000));
        for bad in ["", "0", "-1", "1.5h", "3 weeks", "99999999999999999999"] {
            assert!(parse_duration(bad).is_err() && parse_size(bad).is_err(), "{bad}");
        }
    }
}
