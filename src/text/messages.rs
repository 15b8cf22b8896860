//! Messages from a child process of our own, as lines of JSON. Drivers print to the same standard output.

use std::io::{self, BufRead, BufReader, Write};
use std::process::Child;
use std::sync::mpsc::{Receiver, sync_channel};

/// It begins a new line, as a driver may not have ended its own.
pub fn send_message(mut out: impl Write, message: &impl serde::Serialize) -> io::Result<()> {
    writeln!(out, "\n{}", serde_json::to_string(message)?).and_then(|()| out.flush())
}

pub fn messages_of<T: serde::de::DeserializeOwned + Send + 'static>(child: &mut Child) -> io::Result<Receiver<T>> {
    let lines = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?).split(b'\n');
    let mut messages = lines.map_while(Result::ok).filter_map(|line| serde_json::from_slice(&line).ok());
    let (sender, receiver) = sync_channel(64);
    std::thread::Builder::new()
        .name("child-output".into())
        .spawn(move || messages.try_for_each(|each| sender.send(each)))?;
    Ok(receiver)
}
