//! Fetching a file of known checksum into a cache folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use etcetera::BaseStrategy;
use ureq::config::ConfigBuilder;
use ureq::tls::TlsConfig;
use ureq::typestate::AgentScope;

use crate::input::sha256_hex;
use crate::{InputError, write_atomically};

const MAX_FILE_BYTES: u64 = 256 << 20;
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
const FILE_TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

/// Where the user's downloads of one data set are kept.
pub(super) fn cache_folder(set: &str) -> Result<PathBuf, InputError> {
    let user = etcetera::choose_base_strategy().map_err(|error| {
        let cause = format!("there is no cache folder to download it to: {error}");
        InputError::new(Path::new(set), cause, "set data.path to a copy of it")
    })?;
    Ok(user.cache_dir().join("skyfed").join(set))
}

pub(super) struct Downloader<'a> {
    agent: ureq::Agent,
    base_url: &'a str,
    cache: &'a Path,
    on_download: &'a dyn Fn(&str),
}

impl<'a> Downloader<'a> {
    pub(super) fn new(base_url: &'a str, cache: &'a Path, on_download: &'a dyn Fn(&str)) -> Self {
        Self { agent: config(SILENCE_LIMIT).build().into(), base_url, cache, on_download }
    }

    /// Downloads `name` unless it is cached. Only a whole, checked file ever gets that name.
    pub(super) fn ensure(&self, name: &str, sha256: &str) -> Result<(), InputError> {
        let path = self.cache.join(name);
        if path.is_file() {
            return Ok(());
        }
        let url = format!("{}/{name}", self.base_url);
        let failed = |cause: String| {
            let remedy =
                "try again, or fetch the data set yourself and set data.path to its folder";
            InputError::new(&path, format!("cannot download {url}: {cause}"), remedy)
        };
        fs::create_dir_all(self.cache)
            .map_err(|error| failed(format!("the cache folder cannot be made: {error}")))?;
        (self.on_download)(&url);
        let bytes = self.get(&url).map_err(|error| failed(error.to_string()))?;
        let found = sha256_hex(&bytes);
        if found != sha256 {
            return Err(failed(format!("its SHA-256 checksum is {found}, not {sha256}")));
        }
        write_atomically(&path, bytes).map_err(|error| failed(error.cause.to_string()))
    }

    fn get(&self, url: &str) -> Result<Vec<u8>, ureq::Error> {
        self.agent.get(url).call()?.body_mut().with_config().limit(MAX_FILE_BYTES).read_to_vec()
    }
}

fn config(silence_limit: Duration) -> ConfigBuilder<AgentScope> {
    // ring builds in a fraction of the time of ureq's default, aws-lc.
    #[allow(deprecated, reason = "public files of known checksum need no post-quantum secrecy")]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(crypto).build())
        .timeout_resolve(Some(silence_limit))
        .timeout_connect(Some(silence_limit))
        .timeout_per_read(Some(silence_limit))
        .timeout_global(Some(FILE_TIME_LIMIT))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::io::{self, Read, Write};
    use std::net::{Shutdown, TcpListener};
    use std::thread;

    use super::*;

    /// The example of FIPS 180-2, appendix B.1.
    const SHA256_OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    const ABC: &str = "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabc";

    enum Then {
        HangUp,
        Stall,
    }

    struct Attempt {
        result: Result<(), InputError>,
        announced: Vec<String>,
        cached: Vec<String>,
    }

    /// Asks twice for one file from a server on loopback that gives one reply.
    fn download(scheme: &str, reply: &'static str, then: Then) -> Attempt {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let base_url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let silence_limit = match then {
            Then::HangUp => SILENCE_LIMIT,
            Then::Stall => Duration::from_millis(300),
        };
        thread::spawn(move || -> io::Result<u64> {
            let (mut client, _) = listener.accept()?;
            client.read_exact(&mut [0; 16])?;
            client.write_all(reply.as_bytes())?;
            if matches!(then, Then::HangUp) {
                client.shutdown(Shutdown::Write)?;
            }
            io::copy(&mut client, &mut io::sink())
        });

        let home = tempfile::tempdir().unwrap();
        let cache = home.path().join("skyfed/set");
        let announced = RefCell::new(Vec::new());
        let downloader = Downloader {
            agent: config(silence_limit).proxy(None).build().into(),
            base_url: &base_url,
            cache: &cache,
            on_download: &|url| announced.borrow_mut().push(url.replace(&base_url, "")),
        };
        let ensure = || downloader.ensure("a.gz", SHA256_OF_ABC);
        let result = ensure().and_then(|()| ensure());
        let read = |entry: io::Result<fs::DirEntry>| fs::read_to_string(entry?.path());
        let cached = fs::read_dir(&cache).unwrap().map(read).collect::<Result<_, _>>().unwrap();
        Attempt { result, announced: announced.take(), cached }
    }

    #[test]
    fn a_file_is_announced_and_fetched_once() {
        let attempt = download("http", ABC, Then::HangUp);
        attempt.result.unwrap();
        assert_eq!(attempt.announced, ["/a.gz"]);
        assert_eq!(attempt.cached, ["abc"]);
    }

    #[test]
    fn a_failed_download_gives_its_cause_and_leaves_nothing() {
        let half = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nabc";
        for (scheme, reply, then, cause) in [
            ("http", "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabd", Then::HangUp, "checksum"),
            ("http", "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n", Then::HangUp, "404"),
            ("http", half, Then::HangUp, "disconnected"),
            ("http", half, Then::Stall, "timeout"),
            ("http", "", Then::Stall, "timeout"),
            // Only a working TLS client finds a plain reply corrupt.
            ("https", ABC, Then::HangUp, "corrupt message"),
        ] {
            let attempt = download(scheme, reply, then);
            let message = attempt.result.unwrap_err().to_string();
            assert!(message.contains(cause) && message.contains("data.path"), "{message}");
            assert!(attempt.cached.is_empty());
        }
    }
}
