//! Builds programs quickly: without optimisation, and with what all of them share built once.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use crate::writing::Files;
use crate::{Language, Options};

const CPP_FLAGS: [&str; 3] = ["-std=c++20", "-w", "-pipe"];
const RAYON_USER: &str = "[package]\nname = \"user\"\nedition = \"2021\"\n[lib]\npath = \"lib.rs\"\n\
    [dependencies]\nrayon = \"1\"\n[workspace]\n";
/// A crate of procedural macros that programs use, and whose source looplens is not shown.
const MACROS: &str = include_str!("../../features/rust/tally.rs");
const STAGGER: &str = include_str!("../../features/c/stagger.c");

pub struct Toolchain<'a> {
    options: &'a Options,
    /// The C++ library's headers, compiled without OpenMP and with it.
    headers: [OnceLock<Result<PathBuf>>; 2],
    stagger: OnceLock<Result<PathBuf>>,
    rayon: OnceLock<Result<PathBuf>>,
    macros: OnceLock<Result<PathBuf>>,
}

impl<'a> Toolchain<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            options,
            headers: Default::default(),
            stagger: OnceLock::new(),
            rayon: OnceLock::new(),
            macros: OnceLock::new(),
        }
    }

    /// Makes `app` in the folder, or gives the compiler's errors.
    pub fn build(
        &self,
        folder: &Path,
        language: Language,
        is_fixed: bool,
    ) -> Result<Option<String>> {
        let mut command = match language {
            Language::C => {
                let mut gcc = Command::new("gcc");
                gcc.args(["-pipe", "-Werror=implicit-function-declaration"]);
                gcc
            }
            Language::Cpp => {
                let cell = &self.headers[usize::from(is_fixed)];
                let headers = once(cell, || self.precompile(folder, is_fixed))?;
                let mut gcc = Command::new("g++");
                gcc.args(CPP_FLAGS).arg("-include").arg(headers);
                gcc
            }
            Language::Rust => self.rustc()?,
        };
        if language != Language::Rust {
            command.args(language.sources()).arg("-lm");
            if is_fixed {
                let stagger = once(&self.stagger, || self.build_stagger())?;
                command.args(["-fopenmp", "-Wl,--wrap=omp_get_thread_num"]).arg(stagger);
            }
        }
        let done = command.args(["-o", "app"]).current_dir(folder).env("LC_ALL", "C").output();
        let done = done.with_context(|| format!("cannot start {command:?}"))?;
        Ok((!done.status.success()).then(|| String::from_utf8_lossy(&done.stderr).into_owned()))
    }

    fn precompile(&self, program: &Path, has_openmp: bool) -> Result<PathBuf> {
        let header = self.shared()?.join(if has_openmp { "openmp.h" } else { "serial.h" });
        fs::copy(program.join("library.h"), &header)?;
        let mut gcc = Command::new("g++");
        gcc.args(CPP_FLAGS).args(has_openmp.then_some("-fopenmp")).args(["-x", "c++-header"]);
        output(gcc.arg(&header).arg("-o").arg(header.with_extension("h.gch")))?;
        Ok(header)
    }

    fn build_stagger(&self) -> Result<PathBuf> {
        let folder = self.shared()?;
        fs::write(folder.join("stagger.c"), STAGGER)?;
        output(Command::new("gcc").args(["-c", "stagger.c"]).current_dir(&folder))?;
        Ok(folder.join("stagger.o"))
    }

    /// Overflow is checked, as in any build without optimisation.
    fn rustc(&self) -> Result<Command> {
        let rayon = once(&self.rayon, || self.build_rayon())?;
        let macros = once(&self.macros, || self.build_macros())?;
        let mut rustc = Command::new("rustc");
        rustc.args([
            "--edition=2021",
            "--error-format=short",
            "-Ccodegen-units=1",
            "-Cstrip=symbols",
        ]);
        rustc.arg("-L").arg(rayon.parent().context("rayon has no folder")?);
        rustc.arg(format!("--extern=rayon={}", rayon.display()));
        rustc.arg(format!("--extern=tally={}", macros.display()));
        rustc.arg(Language::Rust.sources()[0]);
        Ok(rustc)
    }

    fn build_rayon(&self) -> Result<PathBuf> {
        let folder = self.shared()?;
        fs::write(folder.join("Cargo.toml"), RAYON_USER)?;
        fs::write(folder.join("lib.rs"), "")?;
        let mut cargo = Command::new("cargo");
        cargo.args(["build", "--message-format=json"]).current_dir(folder);
        cargo
            .env("CARGO_TARGET_DIR", &self.options.products)
            .env("CARGO_PROFILE_DEV_DEBUG", "false");
        let said = output(&mut cargo)?;
        let mut messages = said.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let rayon = messages.find(|it| it["target"]["name"] == "rayon").unwrap_or_default();
        Ok(rayon["filenames"][0].as_str().context("cargo did not build rayon")?.into())
    }

    fn build_macros(&self) -> Result<PathBuf> {
        let folder = self.shared()?;
        fs::write(folder.join("tally.rs"), MACROS)?;
        let mut rustc = Command::new("rustc");
        rustc.args([
            "--edition=2021",
            "--crate-type=proc-macro",
            "--extern=proc_macro",
            "tally.rs",
        ]);
        output(rustc.current_dir(&folder))?;
        Ok(folder.join(format!("libtally{}", std::env::consts::DLL_SUFFIX)))
    }

    fn shared(&self) -> Result<PathBuf> {
        let folder = self.options.folder.join("shared");
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }
}

impl Drop for Toolchain<'_> {
    fn drop(&mut self) {
        // There is none if nothing was built.
        _ = fs::remove_dir_all(self.options.folder.join("shared"));
    }
}

/// The cases that a compiler's errors lie in, each with its first.
pub fn culprits<'a>(
    errors: &'a str,
    files: &Files,
    language: Language,
) -> BTreeMap<usize, &'a str> {
    let culprit = |error: &'a str| {
        let mut fields = error.split(':');
        let (path, line) = (fields.next()?, fields.next()?.parse::<usize>().ok()?);
        let path = language.sources().into_iter().find(|source| *source == path)?;
        Some((files.owners(path).nth(line - 1)??, error))
    };
    let is_error = |line: &&str| line.contains(" error") || line.ends_with("required from here");
    errors.lines().rev().filter(is_error).filter_map(culprit).collect()
}

fn once(cell: &OnceLock<Result<PathBuf>>, make: impl FnOnce() -> Result<PathBuf>) -> Result<&Path> {
    cell.get_or_init(make).as_deref().map_err(|error| anyhow!("{error:#}"))
}

fn output(command: &mut Command) -> Result<String> {
    let done = command.output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(done.status.success(), "{command:?}: {}", String::from_utf8_lossy(&done.stderr));
    Ok(String::from_utf8_lossy(&done.stdout).into_owned())
}
