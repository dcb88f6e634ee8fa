//! Text on its way out.

use std::io::Write;

use crate::Result;

/// How much text is gathered before it is handed to the output.
const BUFFER_BYTES: usize = 1 << 16;

/// Gathers text, and hands it over in whole lines.
#[derive(Debug)]
pub(crate) struct Output<W> {
    out: W,
    pub text: Vec<u8>,
}

impl<W: Write> Output<W> {
    pub(crate) fn new(out: W) -> Self {
        Self { out, text: Vec::new() }
    }

    pub(crate) fn end_line(&mut self) -> Result<()> {
        self.text.push(b'\n');
        if self.text.len() < BUFFER_BYTES { Ok(()) } else { self.hand_over() }
    }

    pub(crate) fn push_lines(
        &mut self,
        rows: usize,
        mut line: impl FnMut(usize, &mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        for row in 0..rows {
            let start = self.text.len();
            line(row, &mut self.text).inspect_err(|_| self.text.truncate(start))?;
            self.end_line()?;
        }
        self.hand_over()
    }

    fn hand_over(&mut self) -> Result<()> {
        self.out.write_all(&self.text)?;
        self.text.clear();
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<W> {
        self.hand_over()?;
        self.out.flush()?;
        Ok(self.out)
    }
}
