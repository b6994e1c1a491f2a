//! A server on loopback and an empty cache, for tests of downloads.

use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener};
use std::thread;
use std::time::Duration;

use tempfile::TempDir;
use walkdir::WalkDir;

use super::{Cache, SILENCE_LIMIT, config};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Then {
    HangUp,
    Stall,
}

pub(crate) struct Mock {
    pub url: String,
    /// The URLs so far, without the server's own.
    pub announced: RefCell<Vec<String>>,
    home: TempDir,
    then: Then,
}

pub(crate) fn reply(status: u16, body: &[u8]) -> Vec<u8> {
    let head = format!("HTTP/1.1 {status} Mock\r\nContent-Length: {}\r\n\r\n", body.len());
    [head.as_bytes(), body].concat()
}

impl Mock {
    /// It gives one reply, and is then as gone as the network is when offline.
    pub fn serve(reply: impl Into<Vec<u8>>, then: Then) -> Self {
        let (listener, reply) = (TcpListener::bind("127.0.0.1:0").unwrap(), reply.into());
        let url = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || -> io::Result<u64> {
            let (mut client, _) = listener.accept()?;
            drop(listener);
            client.read_exact(&mut [0; 16])?;
            client.write_all(&reply)?;
            if then == Then::HangUp {
                client.shutdown(Shutdown::Write)?;
            }
            io::copy(&mut client, &mut io::sink())
        });
        Self { url, announced: RefCell::default(), home: tempfile::tempdir().unwrap(), then }
    }

    pub fn with_cache<T>(&self, act: impl FnOnce(&Cache) -> T) -> T {
        let silence_limit = match self.then {
            Then::HangUp => SILENCE_LIMIT,
            Then::Stall => Duration::from_millis(300),
        };
        act(&Cache {
            agent: config(silence_limit).proxy(None).build().into(),
            folder: self.home.path().join("skyfed"),
            on_download: &|url| self.announced.borrow_mut().push(url.replace(&self.url, "")),
        })
    }

    pub fn cached_files(&self) -> usize {
        WalkDir::new(&self.home).into_iter().flatten().filter(|it| it.path().is_file()).count()
    }
}
