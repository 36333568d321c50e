//! Well-formed updates whose items point anywhere, which get past the scan to the document's checks and to yrs.
#![no_main]

use arbitrary::{Result, Unstructured};
use yrs::encoding::write::Write;

/// Content as its kind, its length in clocks and its bytes.
const CONTENTS: &[(u8, u32, &[u8])] = &[
    (4, 1, b"\x01x"),
    (4, 4, "\x06a😀b".as_bytes()),
    (1, 1, &[1]),
    (1, 3, &[3]),
    (2, 2, b"\x02\x011\x09undefined"),
    (3, 1, &[1, 7]),
    (5, 1, b"\x08\"\\ud83d\""),
    (6, 1, b"\x01b\x04true"),
    (6, 1, b"\x01b\x04null"),
    (7, 1, &[0]),
    (7, 1, &[1]),
    (7, 1, b"\x03\x01p"),
    (7, 1, b"\x05\x01h"),
    (7, 1, &[6]),
    (8, 1, &[1, 120]),
    (8, 3, b"\x03\x7d\x01\x76\x02\x01b\x7e\x01a\x7e\x7d\x40"),
    (9, 1, b"\x01g\x76\x00"),
];

/// The next clock of clients 1 to 4. The first wrote the base document.
struct Writers([u32; 4]);

impl Writers {
    fn update(&mut self, choices: &mut Unstructured) -> Result<Vec<u8>> {
        let (first, sections) = (choices.choose_index(4)?, choices.int_in_range(0..=2)?);
        let mut out = vec![sections as u8];
        for writer in first..first + sections {
            self.section(writer % 4, choices, &mut out)?;
        }
        let deletions = choices.int_in_range(0..=2)?;
        out.push(deletions);
        for _ in 0..deletions {
            let (client, clock) = self.id(choices)?;
            out.extend([client, 1]);
            out.write_var(clock);
            out.push(choices.int_in_range(1..=6)?);
        }
        Ok(out)
    }

    /// Blocks that mostly start at the writer's next clock, and sometimes overlap or leave a gap.
    fn section(&mut self, writer: usize, choices: &mut Unstructured, out: &mut Vec<u8>) -> Result<()> {
        let count = choices.int_in_range(1..=4)?;
        let shift = *choices.choose(&[0, 0, 0, 0, 0, -1, -2, -5, 1])?;
        let mut clock = self.0[writer].saturating_add_signed(shift);
        out.extend([count, writer as u8 + 1]);
        out.write_var(clock);
        for _ in 0..count {
            clock += self.block(choices, out)?;
            if shift <= 0 {
                self.0[writer] = self.0[writer].max(clock);
            }
        }
        Ok(())
    }

    fn block(&self, choices: &mut Unstructured, out: &mut Vec<u8>) -> Result<u32> {
        let &(kind, len, content) = choices.choose(CONTENTS)?;
        let place = *choices.choose(&[0x80, 0x80, 0xc0, 0xc0, 0x40, 0, 0, 0x20, 0x20, 1])?;
        if place == 1 {
            out.extend([0, len as u8]);
            return Ok(len);
        }
        out.push(kind | place);
        let mut ids = (place >> 6).count_ones();
        if ids == 0 {
            let parent = *choices.choose::<&[u8]>(&[b"\x01\x01d", b"\x01\x01e", &[0], &[0]])?;
            out.extend(parent);
            ids = u32::from(parent == [0]);
        }
        for _ in 0..ids {
            let (client, clock) = self.id(choices)?;
            out.push(client);
            out.write_var(clock);
        }
        if place == 0x20 {
            out.write_string(choices.choose(&["k", "level"])?);
        }
        out.extend(content);
        Ok(len)
    }

    /// An item that has been written, or a writer's first.
    fn id(&self, choices: &mut Unstructured) -> Result<(u8, u32)> {
        let writer = choices.choose_index(4)?;
        let newest = self.0[writer].saturating_sub(1);
        Ok((writer as u8 + 1, newest - choices.int_in_range(0..=newest)?))
    }
}

fn batches(mut choices: Unstructured) -> Result<Vec<Vec<Vec<u8>>>> {
    let (mut writers, mut batches) = (Writers([38, 0, 0, 0]), Vec::new());
    while !choices.is_empty() {
        let updates = (0..choices.int_in_range(1..=3)?).map(|_| writers.update(&mut choices));
        batches.push(updates.collect::<Result<_>>()?);
    }
    Ok(batches)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    yfork_fuzz::check_batches(&batches(Unstructured::new(bytes)).unwrap());
});
