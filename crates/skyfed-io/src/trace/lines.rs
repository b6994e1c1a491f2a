//! Knows which line a streaming parser has reached, by counting a buffer at a time.

use std::io::{self, BufReader, Read};

const BUFFER_BYTES: usize = 1 << 16;

pub(super) struct LineCounter<R> {
    source: R,
    newlines: u64,
}

impl<R: Read> LineCounter<R> {
    pub fn buffered(source: R) -> BufReader<Self> {
        BufReader::with_capacity(BUFFER_BYTES, Self { source, newlines: 0 })
    }

    /// The line, from 1, of the first byte that has not been consumed.
    pub fn line(reader: &BufReader<Self>) -> u64 {
        1 + reader.get_ref().newlines - newlines(reader.buffer())
    }
}

impl<R: Read> Read for LineCounter<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        self.newlines += newlines(&buffer[..length]);
        Ok(length)
    }
}

fn newlines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}
