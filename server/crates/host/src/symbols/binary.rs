//! An executable or a shared library on disk.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::Mmap;
use object::{Object, ObjectSegment};

const SYSTEM_FOLDERS: &[&str] = &["/usr/lib", "/usr/lib64", "/usr/bin", "/lib", "/lib64", "/bin"];

pub struct BinaryFile {
    pub path: PathBuf,
    /// Absent if the file is gone or is no ELF file, and for names such as `[vdso]`.
    bytes: Option<Mmap>,
}

/// An address as the binary's own tables count it.
#[derive(Clone)]
pub struct CodeAddress {
    pub binary: Arc<BinaryFile>,
    pub address: u64,
}

impl BinaryFile {
    #[allow(unsafe_code)]
    pub fn open(path: &Path) -> Self {
        let file = path.is_file().then(|| File::open(path).ok()).flatten();
        // SAFETY: the map is only read, and linkers replace a binary rather than write into it.
        let bytes = file.and_then(|file| unsafe { Mmap::map(&file) }.ok());
        Self { path: path.to_owned(), bytes: bytes.filter(|bytes| bytes.starts_with(b"\x7fELF")) }
    }

    pub fn object(&self) -> Option<object::File<'_>> {
        object::File::parse(&self.bytes.as_ref()?[..]).ok()
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn is_system(&self) -> bool {
        self.bytes.is_none() || SYSTEM_FOLDERS.iter().any(|folder| self.path.starts_with(folder))
    }

    pub fn has_lines(&self) -> bool {
        self.object().is_some_and(|object| object.section_by_name(".debug_line").is_some())
    }

    pub fn build_id(&self) -> Option<String> {
        Some(hexadecimal(self.object()?.build_id().ok()??))
    }

    /// What to add to the file's addresses to get those in a mapping of its code.
    pub fn bias(&self, mapped: &Range<u64>, file_offset: u64) -> Option<u64> {
        let object = self.object()?;
        let end = file_offset.saturating_add(mapped.end - mapped.start);
        let segment = object.segments().find(|segment| {
            let (start, size) = segment.file_range();
            segment.permissions().executable() && start < end && file_offset < start + size
        })?;
        let in_file = segment.address().wrapping_sub(segment.file_range().0);
        Some(mapped.start.wrapping_sub(file_offset).wrapping_sub(in_file))
    }

    /// The bytes that are loaded at these addresses.
    pub fn code(&self, addresses: Range<u64>) -> Option<&[u8]> {
        let size = addresses.end.checked_sub(addresses.start)?;
        self.object()?.segments().find_map(|s| s.data_range(addresses.start, size).ok().flatten())
    }

    /// The file that holds the debug information that was stripped from this one, found as GDB
    /// finds it. One from another build is passed over.
    pub fn separate_debug_file(&self) -> Option<BinaryFile> {
        let (object, folder, id) = (self.object()?, self.path.parent()?, self.build_id());
        let store = Path::new("/usr/lib/debug");
        let by_id = id.as_ref().and_then(|id| id.split_at_checked(2));
        let by_id = by_id.map(|(head, tail)| store.join(format!(".build-id/{head}/{tail}.debug")));
        let name = match object.gnu_debuglink() {
            Ok(Some((name, _))) => String::from_utf8_lossy(name).into_owned(),
            _ => format!("{}.debug", self.name()),
        };
        let mirrored = store.join(folder.strip_prefix("/").unwrap_or(folder));
        let by_name = [folder.to_owned(), folder.join(".debug"), mirrored].map(|f| f.join(&name));
        let mut candidates = by_id.into_iter().chain(by_name).map(|path| BinaryFile::open(&path));
        candidates.find(|debug| debug.has_lines() && debug.build_id() == id)
    }
}

pub fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
