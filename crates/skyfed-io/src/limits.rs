//! What keeps a file from taking all the time or memory that there is. See `docs/limits.md`.

use std::fs::File;
use std::io::{self, BufReader, Read, Take};
use std::sync::LazyLock;

use flate2::bufread::MultiGzDecoder;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::input::Fault;

pub(crate) const MOST_FILE_BYTES: u64 = 64 << 30;
/// Real traces unpack to 10 to 50 times their size, and deflate can reach 1,030.
const MOST_EXPANSION: u64 = 200;
const FREE_EXPANSION_BYTES: u64 = 128 << 20;
const MOST_RECORD_BYTES: usize = 32 << 20;

/// The machine's memory, or less where this process is limited.
pub fn memory_bytes() -> f64 {
    static BYTES: LazyLock<u64> = LazyLock::new(|| {
        let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
        let system = System::new_with_specifics(ram);
        let bytes =
            system.cgroup_limits().map_or(system.total_memory(), |group| group.total_memory);
        #[cfg(unix)]
        let bytes = bytes.min(rlimit::Resource::AS.get_soft().unwrap_or(u64::MAX));
        bytes
    });
    *BYTES as f64
}

pub(crate) fn past_limit(cause: String) -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, cause)
}

/// The memory that a reader may still fill.
#[derive(Debug)]
pub(crate) struct Room {
    left_bytes: usize,
    remedy: &'static str,
}

impl Room {
    /// A growing list may hold twice its contents, and the run needs as much again.
    const OVERHEAD: usize = 4;

    pub fn new(remedy: &'static str) -> Self {
        Self { left_bytes: memory_bytes() as usize / Self::OVERHEAD, remedy }
    }

    #[inline]
    pub fn take(&mut self, bytes: usize) -> Result<(), Fault> {
        self.left_bytes = self.left_bytes.checked_sub(bytes).ok_or_else(|| {
            let mib = memory_bytes() as u64 >> 20;
            let cause =
                format!("what it holds passes the limit of a quarter of the {mib} MiB of memory");
            Fault::new(cause, self.remedy)
        })?;
        Ok(())
    }
}

/// A gzipped file's contents, as long as they are in proportion to it.
pub(crate) struct Unzipped {
    decoder: MultiGzDecoder<BufReader<Take<File>>>,
    bytes: u64,
}

impl Unzipped {
    pub fn new(file: File) -> Self {
        Self { decoder: MultiGzDecoder::new(BufReader::new(file.take(u64::MAX))), bytes: 0 }
    }
}

impl Read for Unzipped {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.decoder.read(buffer)?;
        self.bytes += length as u64;
        let packed_bytes = u64::MAX - self.decoder.get_ref().get_ref().limit();
        if self.bytes > (MOST_EXPANSION * packed_bytes).clamp(FREE_EXPANSION_BYTES, MOST_FILE_BYTES)
        {
            let gib = MOST_FILE_BYTES >> 30;
            let cause = format!(
                "it unpacks past the limit of {MOST_EXPANSION} times its size, or {gib} GiB"
            );
            return Err(past_limit(cause));
        }
        Ok(length)
    }
}

/// Text for a parser that holds one record at a time. It counts lines, and ends an endless record.
pub(crate) struct Records {
    source: Box<dyn Read>,
    newlines: u64,
    record_bytes: usize,
}

impl Records {
    pub fn new(source: impl Read + 'static) -> Self {
        Self { source: Box::new(source), newlines: 0, record_bytes: 0 }
    }

    #[inline]
    pub fn start_record(&mut self) {
        self.record_bytes = 0;
    }

    /// The line, from 1, of the first byte that has not been consumed.
    pub fn line(reader: &BufReader<Self>) -> u64 {
        1 + reader.get_ref().newlines - newlines(reader.buffer())
    }
}

impl Read for Records {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.record_bytes > MOST_RECORD_BYTES {
            let mib = MOST_RECORD_BYTES >> 20;
            return Err(past_limit(format!("one line or element passes the limit of {mib} MiB")));
        }
        let length = self.source.read(buffer)?;
        self.newlines += newlines(&buffer[..length]);
        self.record_bytes += length;
        Ok(length)
    }
}

fn newlines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}
