//! All that a file has besides its name and its contents.

use std::collections::BTreeMap;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};
use rustix::io::Errno;

use crate::os::system::file_flags;

/// Linux's limit on a value, and on the list of names.
const MOST_BYTES: usize = 64 << 10;

#[derive(PartialEq)]
pub struct Attributes {
    owner: u32,
    group: u32,
    mode: u32,
    /// By name. On Linux the access control list and the security label are among them.
    extended: BTreeMap<Vec<u8>, Vec<u8>>,
    /// Those that `chattr` sets. They are compared, and never copied.
    flags: u32,
}

impl Attributes {
    pub fn of(file: &File) -> io::Result<Self> {
        let (mut names, mut value) = (vec![0; MOST_BYTES], vec![0; MOST_BYTES]);
        let length = match flistxattr(file, &mut names[..]) {
            Err(Errno::NOTSUP) => 0,
            listed => listed?,
        };
        let mut extended = BTreeMap::new();
        for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
            let length = fgetxattr(file, name, &mut value[..])?;
            extended.insert(name.to_vec(), value[..length].to_vec());
        }
        let (found, flags) = (file.metadata()?, file_flags(file)?);
        Ok(Self { owner: found.uid(), group: found.gid(), mode: found.mode(), extended, flags })
    }

    /// Takes away what a new file has inherited from its folder, too. Only root may give a file
    /// to another user.
    pub fn give_to(&self, file: &File) -> io::Result<()> {
        let own = Self::of(file)?;
        if (own.owner, own.group) != (self.owner, self.group) {
            fchown(file, Some(self.owner), Some(self.group))?;
        }
        for name in own.extended.keys().filter(|name| !self.extended.contains_key(*name)) {
            fremovexattr(file, &name[..])?;
        }
        for (name, value) in &self.extended {
            if own.extended.get(name) != Some(value) {
                fsetxattr(file, &name[..], value, XattrFlags::empty())?;
            }
        }
        file.set_permissions(Permissions::from_mode(self.mode))
    }
}
