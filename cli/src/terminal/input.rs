//! Lines from standard input, in a wait that Ctrl-C can end.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::fd::{AsFd, AsRawFd};

use super::output;

/// A signal may go to any thread, so the one that waits looks at the interrupt flag this often.
const POLL_MILLISECONDS: i32 = 50;

#[derive(Default)]
pub struct Lines {
    /// The standard library's own reader does not tell whether it would block.
    reader: Option<BufReader<File>>,
}

impl Lines {
    pub fn read(&mut self) -> io::Result<Option<String>> {
        let reader = match &mut self.reader {
            Some(reader) => reader,
            unopened => unopened.insert(BufReader::new(io::stdin().as_fd().try_clone_to_owned()?.into())),
        };
        let mut line = Vec::new();
        while line.last() != Some(&b'\n') {
            if reader.buffer().is_empty() {
                output::flush();
                wait_for_input(reader.get_ref())?;
            }
            let available = reader.fill_buf()?;
            let length = available.iter().position(|byte| *byte == b'\n').map_or(available.len(), |end| end + 1);
            if length == 0 {
                break;
            }
            line.try_reserve(length)?;
            line.extend_from_slice(&available[..length]);
            reader.consume(length);
        }
        let line =
            String::from_utf8(line).map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text"))?;
        Ok(line.lines().next().map(str::to_owned))
    }
}

fn wait_for_input(file: &File) -> io::Result<()> {
    let mut request = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    while !aner_runtime::interrupt::is_requested() {
        // SAFETY: `request` is one valid entry, for the length of the call.
        let ready = unsafe { libc::poll(&mut request, 1, POLL_MILLISECONDS) };
        // If polling fails for another reason, reading will say why.
        if ready > 0 || ready < 0 && io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return Ok(());
        }
    }
    Err(io::ErrorKind::Interrupted.into())
}
