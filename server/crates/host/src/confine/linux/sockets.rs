//! `bind` and `connect` for sockets that have a name on disk.
//!
//! Such a name holds 107 bytes, too few for a path into a layer. So the call is given one that leads
//! there through a link in a temporary folder.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use libc::sockaddr_un;
use looplens_source::ContentHash;

use super::caller::{CallReply, Caller, Failure, forbidden};
use super::calls::FileUse;
use super::divert;
use super::redirect::{check, prepare};
use crate::confine::layers::Layers;
use crate::files::Temporary;

const FAMILY: [u8; 2] = (libc::AF_UNIX as u16).to_ne_bytes();

#[derive(Default)]
pub struct Sockets {
    links: Option<Temporary>,
}

impl Sockets {
    pub fn make(
        &mut self,
        layers: &Layers,
        caller: &Caller,
        usage: FileUse,
    ) -> Result<CallReply, Failure> {
        let [_, address, length, ..] = caller.arguments();
        let bytes = caller.read(address, (length as u32 as usize).min(size_of::<sockaddr_un>()))?;
        let name = bytes.strip_prefix(&FAMILY).and_then(|it| it.split(|byte| *byte == 0).next());
        let name = Path::new(OsStr::from_bytes(name.unwrap_or_default()));
        if name == "" || self.links.as_ref().is_some_and(|it| name.starts_with(it.path())) {
            return Ok(CallReply::GoAhead);
        }
        let path = fs::read_link(caller.entry("cwd"))?.join(name);
        let found = layers.walk(&path, usage == FileUse::Read, caller.thread())?;
        if let Err(cause) = check(layers, &found, usage) {
            let is_taken = cause.kind() == io::ErrorKind::AlreadyExists;
            return Err(if is_taken {
                io::Error::from_raw_os_error(libc::EADDRINUSE)
            } else {
                cause
            }
            .into());
        }
        let is_real = layers.is_written_for_real(&found.folder, &found.node);
        let place = prepare(layers, &found, usage, is_real)?;
        if found.is_native || place == path {
            return Ok(CallReply::GoAhead);
        }
        let address = [&FAMILY, self.short_way_to(&place)?.as_os_str().as_bytes(), &[0]].concat();
        if address.len() > size_of::<sockaddr_un>() {
            return Err(forbidden(&path, "the socket's name is too long to be redirected"));
        }
        divert::restart(caller, 1, &address, Some(2)).map_err(|_| divert::refused(&path))
    }

    fn short_way_to(&mut self, place: &Path) -> io::Result<PathBuf> {
        let links = self.links.take().map_or_else(Temporary::folder, Ok)?;
        let folder = place.parent().unwrap_or(place);
        let name = ContentHash::of(folder.as_os_str().as_bytes()).to_string();
        let link = self.links.insert(links).path().join(name);
        if !link.is_symlink() {
            symlink(folder, &link)?;
        }
        Ok(link.join(place.file_name().unwrap_or_default()))
    }
}
