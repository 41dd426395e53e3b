//! Cuts what a program prints into whole lines, and keeps a flood of it from the editor.

/// So much is passed on as it comes. Of the rest, only the end is kept.
const HEAD_BYTES: usize = 1 << 20;
const TAIL_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct ProgramOutput {
    pending: Vec<u8>,
    total: usize,
    left_out: usize,
}

impl ProgramOutput {
    /// The lines that are now complete, without the last line end.
    pub fn push(&mut self, bytes: &[u8]) -> Option<String> {
        self.total += bytes.len();
        self.pending.extend(bytes);
        if self.total > HEAD_BYTES {
            let excess = self.pending.len().saturating_sub(TAIL_BYTES);
            self.pending.drain(..excess);
            self.left_out += excess;
            return None;
        }
        let after_end = bytes.iter().rev().position(|byte| *byte == b'\n')?;
        let lines: Vec<u8> = self.pending.drain(..self.pending.len() - after_end).collect();
        Some(String::from_utf8_lossy(&lines[..lines.len() - 1]).into_owned())
    }

    pub fn finish(self) -> Option<String> {
        let rest = String::from_utf8_lossy(&self.pending);
        match self.left_out {
            0 => (!rest.is_empty()).then(|| rest.into_owned()),
            bytes => Some(format!("[{bytes} bytes of output are left out here]\n{rest}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_split_between_two_reads_stays_whole() {
        let mut output = ProgramOutput::default();
        assert_eq!(output.push(b"one\ncaf\xC3").as_deref(), Some("one"));
        assert_eq!(output.push(b"\xA9"), None);
        assert_eq!(output.push(b"\n\nlast").as_deref(), Some("café\n"));
        assert_eq!(output.finish().as_deref(), Some("last"));
    }

    #[test]
    fn a_flood_keeps_its_start_and_its_end() {
        let mut output = ProgramOutput::default();
        let line = [vec![b'x'; 1023], vec![b'\n']].concat();
        let passed = (0..4096).filter_map(|_| output.push(&line)).count();
        output.push(b"the end");
        let rest = output.finish().unwrap();
        assert_eq!(passed, HEAD_BYTES / 1024);
        assert!(rest.contains("left out") && rest.ends_with("the end"));
        assert!(rest.len() < 2 * TAIL_BYTES);
    }
}
