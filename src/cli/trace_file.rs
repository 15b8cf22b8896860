//! Keeps a trace in a nameless file while it grows, so that it takes no memory, and a failed command overwrites nothing.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::output_files::is_standard_output;
use crate::explain::{Report, Subject};
use crate::report::trace::Trace;
use crate::timeline::CommandSink;

/// A full disk ends the trace, not the run.
pub struct TraceFile(Arc<Mutex<io::Result<Trace<BufWriter<File>>>>>);

impl TraceFile {
    pub fn bound_for(path: &Path) -> io::Result<Self> {
        // Beside the output if it can be, since the temporary folder is often in memory.
        let real = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = real.parent().filter(|_| !is_standard_output(path) && (real.is_file() || !real.exists()));
        let file = folder.and_then(|folder| tempfile::tempfile_in(folder).ok()).map_or_else(tempfile::tempfile, Ok)?;
        Ok(Self(Arc::new(Mutex::new(Trace::new(BufWriter::new(file))))))
    }

    /// Takes the commands of `app`, or of all.
    pub fn sink(&self, app: Option<String>) -> CommandSink {
        let shared = self.0.clone();
        Arc::new(move |command| {
            let mut state = shared.lock();
            if app.as_ref().is_none_or(|app| app == command.app)
                && let Ok(trace) = &mut *state
                && let Err(error) = trace.add(command)
            {
                *state = Err(error);
            }
        })
    }

    pub fn finish(&self, report: &Report, subject: &Subject, out: &mut impl Write) -> io::Result<()> {
        let trace = std::mem::replace(&mut *self.0.lock(), Err(io::Error::other("the trace is finished")))?;
        let mut file = trace.finish(report, subject)?.into_inner()?;
        file.rewind()?;
        io::copy(&mut file, out).map(drop)
    }
}
