//! Requests with a time limit, at the payload sizes that this firmware's SDK uses.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use super::endpoint::Endpoint;
use super::protocol::{BUFFER_BYTES, PerfCommand, Rejection, Request};
use crate::text::wait_readable;

/// Firmware answers within a millisecond or so, even during inference.
const TIMEOUT: Duration = Duration::from_millis(200);

#[derive(Debug)]
pub enum Failure {
    Timeout,
    Echoed,
    Gone(io::Error),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Timeout => write!(f, "no valid answer within {TIMEOUT:?}"),
            Self::Echoed => write!(f, "its firmware only echoes: it lacks TI's performance service"),
            Self::Gone(error) => write!(f, "its RPMsg endpoint has gone: {error}"),
        }
    }
}

impl std::error::Error for Failure {}

pub struct RpmsgClient {
    endpoint: Endpoint,
    /// `None` for a command that the firmware lacks. Each refusal adds to the core's log, so none is repeated.
    sizes: BTreeMap<PerfCommand, Option<usize>>,
}

impl RpmsgClient {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, sizes: BTreeMap::new() }
    }

    pub fn size_of(&self, command: PerfCommand) -> Option<usize> {
        self.sizes.get(&command).copied().flatten()
    }

    /// The reply's payload, or `None` if the firmware refuses the command.
    pub fn ask(&mut self, command: PerfCommand) -> Result<Option<Vec<u8>>, Failure> {
        if let Some(known) = self.sizes.get(&command) {
            return known.map_or(Ok(None), |size| self.exchange(&Request::new(command, size)));
        }
        for &size in command.sizes() {
            if let Some(payload) = self.exchange(&Request::new(command, size))? {
                self.sizes.insert(command, Some(size));
                return Ok(Some(payload));
            }
        }
        self.sizes.insert(command, None);
        Ok(None)
    }

    pub fn exchange(&self, request: &Request) -> Result<Option<Vec<u8>>, Failure> {
        let deadline = Instant::now() + TIMEOUT;
        let mut buffer = [0; BUFFER_BYTES];
        // Messages carry no sequence number, so a late reply would pass for the answer to this request.
        while self.receive(&mut buffer)?.is_some() {
            time_left(deadline)?;
        }
        (&self.endpoint.0).write(request.bytes()).map_err(|error| match error.kind() {
            // Every buffer is taken: the core has stopped reading.
            ErrorKind::WouldBlock | ErrorKind::OutOfMemory => Failure::Timeout,
            _ => Failure::Gone(error),
        })?;
        loop {
            wait_readable(&self.endpoint.0, time_left(deadline)?).map_err(Failure::Gone)?;
            match self.receive(&mut buffer)?.map(|reply| request.payload_of(reply)) {
                Some(Ok(payload)) => return Ok(Some(payload.to_vec())),
                Some(Err(Rejection::Unsupported)) => return Ok(None),
                Some(Err(Rejection::Echoed)) => return Err(Failure::Echoed),
                Some(Err(Rejection::Unrelated)) | None => {}
            }
        }
    }

    fn receive<'a>(&self, buffer: &'a mut [u8]) -> Result<Option<&'a [u8]>, Failure> {
        match (&self.endpoint.0).read(buffer) {
            Ok(0) => Err(Failure::Gone(ErrorKind::UnexpectedEof.into())),
            Ok(count) => Ok(Some(&buffer[..count])),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(None),
            Err(error) => Err(Failure::Gone(error)),
        }
    }
}

fn time_left(deadline: Instant) -> Result<Duration, Failure> {
    deadline.checked_duration_since(Instant::now()).ok_or(Failure::Timeout)
}
