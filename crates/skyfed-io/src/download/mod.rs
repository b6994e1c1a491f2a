//! Fetching a file once, into the user's cache.

#[cfg(test)]
pub(crate) mod mock;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use etcetera::BaseStrategy;
use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

use crate::input::sha256_hex;
use crate::{InputError, write_atomically};

const MAX_FILE_BYTES: u64 = 256 << 20;
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
const FILE_TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

pub(crate) struct Cache<'a> {
    agent: ureq::Agent,
    pub folder: PathBuf,
    on_download: &'a dyn Fn(&str),
}

impl<'a> Cache<'a> {
    /// `on_download` is told each URL before it is fetched.
    pub fn of_user(on_download: &'a dyn Fn(&str)) -> Result<Self, InputError> {
        let user = etcetera::choose_base_strategy().map_err(|error| {
            let cause = format!("there is no folder to download to: {error}");
            InputError::new(Path::new("~/.cache"), cause, "set HOME, or give a copy of your own")
        })?;
        let (agent, folder) = (config(SILENCE_LIMIT).build(), user.cache_dir().join("skyfed"));
        Ok(Self { agent: agent.into(), folder, on_download })
    }

    /// The file at `place` in the cache, downloaded if it is missing. Only a whole file that
    /// passes `check` ever gets there. An error is a cause.
    pub fn fetch(
        &self,
        url: &str,
        place: &Path,
        check: impl FnOnce(&[u8]) -> Result<(), String>,
    ) -> Result<PathBuf, String> {
        let path = self.folder.join(place);
        if path.is_file() {
            return Ok(path);
        }
        let failed = |cause: String| format!("cannot download {url}: {cause}");
        let make = |folder: &Path| {
            fs::create_dir_all(folder)
                .map_err(|error| failed(format!("{} cannot be made: {error}", folder.display())))
        };
        make(&self.folder)?;
        (self.on_download)(url);
        let bytes = self.get(url).map_err(|error| failed(explain(&error)))?;
        check(&bytes).map_err(failed)?;
        path.parent().map(make).transpose()?;
        write_atomically(&path, bytes).map_err(|error| failed(error.to_string()))?;
        Ok(path)
    }

    /// One published file of a data set.
    pub fn fetch_data(
        &self,
        set: &str,
        base_url: &str,
        name: &str,
        sha256: &str,
    ) -> Result<PathBuf, InputError> {
        let check = |bytes: &[u8]| match sha256_hex(bytes) {
            found if found == sha256 => Ok(()),
            found => Err(format!("its SHA-256 checksum is {found}, not {sha256}")),
        };
        let place = Path::new(set).join(name);
        self.fetch(&format!("{base_url}/{name}"), &place, check).map_err(|cause| {
            let remedy =
                "try again, or fetch the data set yourself and set data.path to its folder";
            InputError::new(&self.folder.join(place), cause, remedy)
        })
    }

    fn get(&self, url: &str) -> Result<Vec<u8>, ureq::Error> {
        let mut body = self.agent.get(url).call()?.into_body();
        if body.content_length().is_some_and(|bytes| bytes > MAX_FILE_BYTES) {
            return Err(ureq::Error::BodyExceedsLimit(MAX_FILE_BYTES));
        }
        body.with_config().limit(MAX_FILE_BYTES).read_to_vec()
    }
}

fn explain(error: &ureq::Error) -> String {
    match error {
        // Hugging Face answers 401 to an unknown name too, so as not to reveal private ones.
        ureq::Error::StatusCode(status @ (401 | 403)) => {
            format!("it does not exist, or is not open to all (HTTP {status})")
        }
        ureq::Error::StatusCode(404) => "the server has no such file (HTTP 404)".to_owned(),
        ureq::Error::BodyExceedsLimit(bytes) => {
            format!("it is larger than the limit of {} MiB for a download", bytes >> 20)
        }
        other => other.to_string(),
    }
}

fn config(silence_limit: Duration) -> ConfigBuilder<AgentScope> {
    // ring builds in a fraction of the time of ureq's default, aws-lc.
    #[allow(deprecated, reason = "public files need no post-quantum secrecy")]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    // A company's proxy signs with an authority that only the system's store knows.
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    ureq::Agent::config_builder()
        .tls_config(tls.unversioned_rustls_crypto_provider(crypto).build())
        .timeout_resolve(Some(silence_limit))
        .timeout_connect(Some(silence_limit))
        .timeout_per_read(Some(silence_limit))
        .timeout_global(Some(FILE_TIME_LIMIT))
}

#[cfg(test)]
mod tests {
    use super::mock::{Mock, Then, reply};
    use super::*;

    /// The example of FIPS 180-2, appendix B.1.
    const SHA256_OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    fn fetch(mock: &Mock, scheme: &str) -> Result<PathBuf, InputError> {
        let url = mock.url.replace("http", scheme);
        mock.with_cache(|cache| cache.fetch_data("set", &url, "a.gz", SHA256_OF_ABC))
    }

    #[test]
    fn a_file_is_announced_and_fetched_once() {
        let mock = Mock::serve(reply(200, b"abc"), Then::HangUp);
        for _ in 0..2 {
            assert_eq!(fs::read(fetch(&mock, "http").unwrap()).unwrap(), b"abc");
        }
        assert_eq!((mock.announced.take(), mock.cached_files()), (vec!["/a.gz".into()], 1));
    }

    #[test]
    fn a_failed_download_gives_its_cause_and_leaves_nothing() {
        let promise = |bytes: u64| format!("HTTP/1.1 200 OK\r\nContent-Length: {bytes}\r\n\r\nabc");
        for (scheme, reply, then, cause) in [
            ("http", reply(200, b"abd"), Then::HangUp, "checksum"),
            ("http", promise(6).into(), Then::HangUp, "disconnected"),
            ("http", promise(6).into(), Then::Stall, "timeout"),
            ("http", promise(1 << 30).into(), Then::Stall, "limit of 256 MiB"),
            ("http", Vec::new(), Then::Stall, "timeout"),
            // Only a working TLS client finds a plain reply corrupt.
            ("https", reply(200, b"abc"), Then::HangUp, "corrupt message"),
        ] {
            let mock = Mock::serve(reply, then);
            let message = fetch(&mock, scheme).unwrap_err().to_string();
            assert!(message.contains(cause) && message.contains("data.path"), "{message}");
            assert_eq!(mock.cached_files(), 0);
        }
    }
}
