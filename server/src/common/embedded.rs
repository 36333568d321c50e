//! Files that the binary holds compressed.

use std::io::read_to_string;

use flate2::bufread::GzDecoder;

pub fn unzip(gzipped: &'static [u8]) -> String {
    read_to_string(GzDecoder::new(gzipped)).expect("the build script compressed a text")
}
