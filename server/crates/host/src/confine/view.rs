//! The files as one build or one run sees them.

use std::collections::BTreeMap;
use std::fs::{self, FileType, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use walkdir::WalkDir;

use super::copy::{self, TreeCopy};
use super::journal::{Journal, ToolCommand};
use super::layers::{DISK, ForcedRebuild, Layer, Layers, Purpose, SHARED_MEMORY};
use super::output_limit::OutputLimit;
use super::{ConfineError, caches, files_error, kept, outputs, system};
use crate::cancel::Cancel;
use crate::cleanup::remove_tree;
use crate::files::Temporary;

/// A layer's root, in its view's folder.
const TREE: &str = "tree";

/// What all the views of one job have in common.
#[derive(Clone, Debug)]
pub struct ViewSettings {
    /// `.looplens/`, by a path without links. It holds the views' folders.
    pub own: PathBuf,
    /// The user has said to run without confinement.
    pub is_unconfined: bool,
}

impl ViewSettings {
    /// Where an unconfined command's copy of the project is.
    pub fn copy_folder(&self) -> PathBuf {
        self.own.join(copy::FOLDER)
    }
}

#[derive(Clone)]
pub struct View {
    layers: Layers,
    /// Set if it is unconfined: the folders in whose copy a command runs, if any.
    copied_trees: Option<Vec<PathBuf>>,
    output_limit: Option<u64>,
}

/// What the commands of one view did, in the order of the paths.
#[derive(Default)]
pub struct Changes {
    /// Each file or link: the path that it was given, and where it really is.
    pub written: Vec<(PathBuf, PathBuf)>,
    pub removed: Vec<PathBuf>,
    pub has_new_folder: bool,
}

impl View {
    /// The user's files as they are, for a build. What it writes is kept in `folder`.
    pub fn for_build(settings: &ViewSettings, folder: &Path) -> Result<Self, ConfineError> {
        let view = Self::unopened(settings, folder);
        view.clear().map(|()| view)
    }

    /// The same, for a tool that remembers in a folder of its own what it has done. All that it has
    /// written stays, except the files that the user has changed since.
    pub fn for_build_continued(
        settings: &ViewSettings,
        folder: &Path,
    ) -> Result<Self, ConfineError> {
        let view = Self::unopened(settings, folder);
        let root = &view.layers.top_layer().root;
        fs::create_dir_all(root).map_err(files_error(root))?;
        let changed =
            |path: &Path| path.symlink_metadata().ok().map(|it| (it.ctime(), it.ctime_nsec()));
        let written = view.changes().written;
        let outdated = written.iter().filter(|(users, ours)| changed(users) > changed(ours));
        outdated.for_each(|(_, ours)| remove_tree(ours));
        Ok(view)
    }

    /// The same, with what the last build wrote if that had this key, was [kept](Self::keep), and
    /// read nothing that has changed since. Also says whether that is so.
    pub fn for_build_again(
        settings: &ViewSettings,
        folder: &Path,
        key: &str,
    ) -> Result<(Self, bool), ConfineError> {
        let mut view = Self::unopened(settings, folder);
        // Nothing tells what an unconfined build reads.
        let is_good = kept::restore(&mut view.layers, key) && !settings.is_unconfined;
        if !is_good {
            view = Self::for_build(settings, folder)?;
            view.layers.consulted.replace(Some(BTreeMap::new()));
        }
        Ok((view, is_good))
    }

    pub fn keep(&self, key: &str) {
        if self.copied_trees.is_none() {
            // Without the record, the next job builds again.
            let _ = kept::save(&self.layers, key);
        }
    }

    fn unopened(settings: &ViewSettings, folder: &Path) -> Self {
        let root = folder.join(TREE);
        // We make no links here, and what one leads to is not ours to clear.
        [folder, &root].into_iter().filter(|it| it.is_symlink()).for_each(remove_tree);
        let layers = Layers {
            stack: vec![Layer::at(root)],
            own: settings.own.clone(),
            caches: caches::for_builds(),
            purpose: Purpose::Build,
            ..Layers::default()
        };
        Self { layers, copied_trees: settings.is_unconfined.then(Vec::new), output_limit: None }
    }

    fn clear(&self) -> Result<(), ConfineError> {
        let layer = self.layers.top_layer();
        remove_tree(&layer.root);
        // A walk comes to the layer's other part only through the folder above that.
        let above = layer.shared_memory.as_ref().and(Path::new(SHARED_MEMORY).parent());
        let deepest = self.layers.path_at(self.layers.top(), above.unwrap_or("/".as_ref()));
        fs::create_dir_all(deepest).map_err(files_error(&layer.root))
    }

    /// A view on top of this one, for a run. It is stopped if `folder` grows past the limit.
    pub fn for_run(&self, folder: &Path, output_limit: u64) -> Result<Self, ConfineError> {
        self.with_layer(folder, Purpose::Run, Some(output_limit))
    }

    /// The same for a run that the user expects to write its files. Those in `spared` go to
    /// `.looplens/output` instead.
    pub fn for_plain_run(
        &self,
        folder: &Path,
        spared: Option<&Path>,
    ) -> Result<Self, ConfineError> {
        self.with_layer(folder, Purpose::PlainRun(spared.map(Path::to_owned)), None)
    }

    fn with_layer(
        &self,
        folder: &Path,
        purpose: Purpose,
        output_limit: Option<u64>,
    ) -> Result<Self, ConfineError> {
        let is_confined = self.copied_trees.is_none();
        let memory =
            is_confined.then(|| Temporary::folder_in(SHARED_MEMORY.as_ref()).ok()).flatten();
        let layer = Layer { shared_memory: memory.map(Arc::new), ..Layer::at(folder.join(TREE)) };
        let stack = self.layers.stack.iter().cloned().chain([layer]).collect();
        let (own, caches) = (self.layers.own.clone(), caches::for_runs());
        let layers = Layers { stack, own, caches, purpose, ..Layers::default() };
        let view = Self { layers, copied_trees: self.copied_trees.clone(), output_limit };
        view.clear().map(|()| view)
    }

    pub fn force_rebuild(&mut self, how: ForcedRebuild) {
        self.layers.rebuild = Some(how);
    }

    /// If the view is unconfined, its commands run in a copy of these folders.
    pub fn copy_if_unconfined(&mut self, trees: &[PathBuf]) {
        self.copied_trees.iter_mut().for_each(|own| own.extend_from_slice(trees));
    }

    /// Gives a file other contents, by whichever path it is read.
    pub fn write(&mut self, path: &Path, bytes: &[u8]) -> Result<(), ConfineError> {
        let mut write = || {
            let node = self.layers.find(path)?;
            self.layers.journal.edited.insert(node.path.clone());
            fs::write(self.layers.make_room(&node.path)?, bytes)
        };
        write().map_err(files_error(path))
    }

    /// Hides the user's file at this path, so that a build has to make its own.
    pub fn hide(&mut self, path: &Path) -> Result<(), ConfineError> {
        let Ok(found) = self.layers.walk(path, false, std::process::id()) else { return Ok(()) };
        if found.node.kind.is_some() && !self.layers.is_written_for_real(&found.folder, &found.node)
        {
            self.layers.make_room(&found.node.path).map_err(files_error(path))?;
            self.layers.hide(&found.node.path);
        }
        Ok(())
    }

    /// Where looplens, or any process outside the view, finds what the view has at this path.
    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        let node = self.layers.find_unrecorded(path).ok().filter(|node| node.kind.is_some())?;
        Some(self.layers.real(&node))
    }

    /// The path without links and dots by which the view knows what it has at this one.
    pub fn resolve(&self, path: &Path) -> Option<PathBuf> {
        Some(self.layers.find_unrecorded(path).ok().filter(|node| node.kind.is_some())?.path)
    }

    pub fn is_confined(&self) -> bool {
        self.copied_trees.is_none()
    }

    pub fn journal(&self) -> &Journal {
        &self.layers.journal
    }

    /// Adds a command that an unconfined build has run to the journal.
    pub fn note(&mut self, folder: &Path, words: Vec<String>) {
        let read = |file: &Path| fs::read(self.locate(&copy::outside_copy(file))?).ok();
        let command = ToolCommand::new(copy::outside_copy(folder), words, read);
        self.layers.journal.commands.push(command);
    }

    /// The files that [`Self::write`] has given other contents.
    pub fn edited(&self) -> impl Iterator<Item = &PathBuf> {
        self.layers.journal.edited.iter()
    }

    /// The view has the user's own file at this path, or an edit of it, or like the user has none.
    pub fn is_users(&self, path: &Path) -> bool {
        self.layers.journal.edited.contains(path)
            || self
                .locate(path)
                .map_or(!path.exists(), |real| self.layers.level_and_path(&real).0 == DISK)
    }

    /// What the build has read besides the input of its compilers, or has looked for.
    pub fn steering_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.layers.journal.read.iter()
    }

    /// Those of the top layer.
    pub fn changes(&self) -> Changes {
        let layer = self.layers.top_layer();
        let (mut written, mut has_new_folder) = (Vec::new(), false);
        let mut waiting = Vec::from_iter(layer.parts().map(|(_, folder)| folder.to_owned()));
        while let Some(folder) = waiting.pop() {
            let _ = make_readable(&folder, 0o700);
            for entry in WalkDir::new(folder).min_depth(1).max_depth(1).into_iter().flatten() {
                let kind: FileType = entry.file_type();
                if kind.is_dir() {
                    let path = self.layers.level_and_path(entry.path()).1;
                    let mut below =
                        (DISK..self.layers.top()).map(|it| self.layers.path_at(it, &path));
                    has_new_folder |= !below.any(|place| place.is_dir());
                    waiting.push(entry.into_path());
                } else if kind.is_symlink()
                    || kind.is_file() && make_readable(entry.path(), 0o400).is_ok()
                {
                    written.push((self.layers.level_and_path(entry.path()).1, entry.into_path()));
                }
            }
        }
        written.sort();
        let is_gone = |path: &&PathBuf| {
            self.layers.path_at(self.layers.top(), path).symlink_metadata().is_err()
        };
        Changes {
            written,
            has_new_folder,
            removed: layer.hidden.iter().filter(is_gone).cloned().collect(),
        }
    }

    /// `start` is given the command, ready to live in the view, and must run it to its end or until
    /// the flag that it is given is set.
    pub fn run<T>(
        &mut self,
        mut command: Command,
        cancel: &Cancel,
        start: impl FnOnce(&mut Command, &Cancel) -> T,
    ) -> Result<T, ConfineError> {
        if let Some(folder) = command.get_current_dir().map(Path::to_owned) {
            // A makefile's `$(PWD)` would be looplens's own folder.
            command.env("PWD", folder);
        }
        self.layers.journal.has_run = true;
        let result = self.enter(command, cancel, start);
        if let Purpose::PlainRun(spared) = &self.layers.purpose {
            outputs::deliver(&self.layers, &self.changes().written, spared.as_deref())?;
        }
        result
    }

    fn enter<T>(
        &mut self,
        mut command: Command,
        cancel: &Cancel,
        start: impl FnOnce(&mut Command, &Cancel) -> T,
    ) -> Result<T, ConfineError> {
        let (halt, copied) = (&cancel.child(), self.layers.copied.clone());
        let root = self.layers.top_layer().root.clone();
        let (limit, mut folders) =
            (self.output_limit, Vec::from_iter(root.parent().map(Into::into)));
        folders.extend(self.layers.top_layer().shared_memory.iter().map(|it| it.path().to_owned()));
        let watched = |folders, command: &mut Command| match limit {
            Some(limit) => {
                OutputLimit { folders, copied: &copied, limit }.watch(halt, || start(command, halt))
            }
            None => Ok(start(command, halt)),
        };
        match self.copied_trees.as_deref() {
            None => {
                if let Some(folder) = command.get_current_dir().and_then(|it| self.locate(it)) {
                    command.current_dir(folder);
                }
                caches::keep_servers_apart(&mut command);
                system::run(&mut self.layers, command, halt, |command| watched(folders, command))?
            }
            Some([]) => watched(folders, &mut command),
            Some(trees) => {
                let copy = TreeCopy::of(&self.layers, trees)?;
                folders.push(copy.folder().to_owned());
                let result = watched(folders, &mut copy.command(&self.layers, &command))?;
                copy.move_changes_into(&mut self.layers).map_err(files_error(&root))?;
                Ok(result)
            }
        }
    }
}

fn make_readable(path: &Path, bits: u32) -> io::Result<()> {
    match path.metadata()?.permissions().mode() {
        mode if mode & bits == bits => Ok(()),
        mode => fs::set_permissions(path, Permissions::from_mode(mode | bits)),
    }
}
