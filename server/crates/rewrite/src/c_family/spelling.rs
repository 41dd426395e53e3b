//! The last pass over a fix, which puts its words as this file and this build take them.

use bstr::ByteSlice;
use looplens_ir::Storage;
use looplens_source::Edit;

use super::c_loop::CLoop;
use super::macros;
use crate::fix::{Refusal, refuse};

pub fn finish(c_loop: &CLoop, mut edits: Vec<Edit>) -> Result<Vec<Edit>, Refusal> {
    // C89 has no such type, but its compilers have a name for one that is as wide.
    if c_loop.form.is_c89 && !c_loop.source.bytes().contains_str("long long") {
        respell(&mut edits, "unsigned long long", "__UINT64_TYPE__");
        respell(&mut edits, "long long", "__INT64_TYPE__");
    }
    name_members_of_templates(c_loop, &mut edits)?;
    macros::shield(c_loop, edits)
}

/// The analysis knows a static member as `Stats<int32>::total`. Its own template says `Stats::total`.
fn name_members_of_templates(c_loop: &CLoop, edits: &mut [Edit]) -> Result<(), Refusal> {
    let statics =
        c_loop.unit.variables.iter().filter(|it| matches!(it.storage, Storage::Static(_)));
    for name in statics.map(|it| &*it.name).filter(|it| it.contains('<')) {
        let Some((class, member)) = name.rsplit_once("::") else { continue };
        if !edits.iter().any(|edit| edit.replacement.contains_str(name)) {
            continue;
        }
        let template = class.split('<').next().and_then(|it| it.rsplit("::").next());
        match template
            .filter(|_| c_loop.function.owner.as_deref() == Some(class) && class.ends_with('>'))
        {
            Some(template) => respell(edits, name, &format!("{template}::{member}")),
            None if c_loop.source.slice(c_loop.span()).contains_str(name) => {}
            None => {
                return refuse(format!("the fix must name {member}, of a template. Use a local"));
            }
        }
    }
    Ok(())
}

fn respell(edits: &mut [Edit], old: &str, new: &str) {
    edits.iter_mut().for_each(|edit| edit.replacement = edit.replacement.replace(old, new));
}
