//! Lines out of bytes that arrive in arbitrary pieces.

use std::io::{self, ErrorKind, Read};
use std::os::fd::AsFd;
use std::time::Duration;

use encoding_rs::{Decoder, UTF_8};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// Longer lines are dropped, so that input with no line ends cannot fill the memory.
const MAX_LINE_BYTES: usize = 4096;
pub(super) const CHUNK_BYTES: usize = 16 * 1024;

/// Takes UTF-8, or UTF-16 with a byte order mark, and any line ends. Gives no empty lines.
pub struct Lines {
    decoder: Decoder,
    unfinished: String,
}

impl Default for Lines {
    fn default() -> Self {
        Self { decoder: UTF_8.new_decoder(), unfinished: String::new() }
    }
}

impl Lines {
    pub fn push(&mut self, bytes: &[u8], mut on_line: impl FnMut(&str)) {
        let old = self.unfinished.len();
        self.unfinished.reserve(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let _ = self.decoder.decode_to_string(bytes, &mut self.unfinished, false);
        let finished = self.unfinished[old..].rfind(['\r', '\n']).map_or(0, |end| old + end + 1);
        let lines = self.unfinished[..finished].split(['\r', '\n']);
        lines.filter(|line| (1..=MAX_LINE_BYTES).contains(&line.len())).for_each(&mut on_line);
        self.unfinished.drain(..finished);
        // What is kept of a line that is too long is still too long.
        self.unfinished.truncate(self.unfinished.ceil_char_boundary(MAX_LINE_BYTES + 1));
    }

    /// Reads once. False at the end of the input.
    pub fn read_from(&mut self, mut reader: impl Read, on_line: impl FnMut(&str)) -> io::Result<bool> {
        let mut chunk = [0; CHUNK_BYTES];
        match reader.read(&mut chunk) {
            Ok(count) => {
                self.push(&chunk[..count], on_line);
                Ok(count > 0)
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => Ok(true),
            Err(error) => Err(error),
        }
    }

    /// The last line, if it had no line end.
    pub fn finish(self) -> Option<String> {
        Some(self.unfinished).filter(|line| (1..=MAX_LINE_BYTES).contains(&line.len()))
    }
}

pub fn each_line(mut reader: impl Read, mut on_line: impl FnMut(&str)) -> io::Result<()> {
    let mut lines = Lines::default();
    while lines.read_from(&mut reader, &mut on_line)? {}
    lines.finish().inspect(|last| on_line(last));
    Ok(())
}

/// False if `limit` passes with nothing to read and no end of the input.
pub fn wait_readable(input: impl AsFd, limit: Duration) -> io::Result<bool> {
    let limit = Timespec::try_from(limit).ok();
    Ok(rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&input, PollFlags::IN)], limit.as_ref()))? > 0)
}

#[cfg(test)]
mod tests {
    use super::{Lines, MAX_LINE_BYTES};

    #[test]
    fn the_lines_are_the_same_however_the_bytes_are_split_and_encoded() {
        let text = format!("\u{feff}one é\r\n\r\n{}\ntwo\rthree", "é".repeat(MAX_LINE_BYTES * 3));
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let mut random = fastrand::Rng::with_seed(1);
        for bytes in [text.as_bytes(), &utf16].repeat(8) {
            let (mut lines, mut found) = (Lines::default(), Vec::new());
            let longest_piece = random.choice([2, 50, 20_000]).unwrap();
            for piece in bytes.chunks(random.usize(1..=longest_piece)) {
                lines.push(piece, |line| found.push(line.to_owned()));
                assert!(lines.unfinished.len() < MAX_LINE_BYTES + 5);
            }
            found.extend(lines.finish());
            assert_eq!(found, ["one é", "two", "three"]);
        }
    }
}
