//! Untrusted bytes to records.

use std::fmt;

use crate::{DeviceKind, HEADER, MAX_NAME_BYTES, MAX_RECORD_BYTES, Message, OperationKind, PciAddress, Record, wire};

/// Why a stream cannot be read any further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    NotAProbe,
    UnsupportedVersion(u8),
    RecordTooLong,
    NameTooLong,
    Malformed,
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAProbe => write!(f, "the stream does not start with a probe's header"),
            Self::UnsupportedVersion(version) => write!(f, "probe protocol version {version} is not supported"),
            Self::RecordTooLong => write!(f, "a record is longer than {MAX_RECORD_BYTES} bytes"),
            Self::NameTooLong => write!(f, "a name is longer than {MAX_NAME_BYTES} bytes"),
            Self::Malformed => write!(f, "a record is malformed"),
        }
    }
}

impl std::error::Error for DecodeError {}

/// Reads one stream.
#[derive(Clone, Debug, Default)]
pub struct Decoder {
    past_header: bool,
}

impl Decoder {
    /// Takes the next record off the front of `input`. `Ok(None)` asks for more bytes: call again with
    /// what is left of `input`, always less than [`MAX_RECORD_BYTES`], followed by them.
    pub fn decode(&mut self, input: &mut &[u8]) -> Result<Option<Record>, DecodeError> {
        self.next(input, |fields, tag| fields.record(tag))
    }

    /// As [`Self::decode`], with the records that it skips.
    pub fn next_message(&mut self, input: &mut &[u8]) -> Result<Option<Message>, DecodeError> {
        self.next(input, |fields, tag| fields.message(tag))
    }

    fn next<T>(
        &mut self,
        input: &mut &[u8],
        read: impl Fn(&mut Fields, u8) -> Result<Option<T>, DecodeError>,
    ) -> Result<Option<T>, DecodeError> {
        if !self.past_header {
            self.past_header = take_header(input)?;
        }
        while self.past_header
            && let Some((tag, payload)) = take_frame(input)?
        {
            if let Some(record) = read(&mut Fields(payload), tag)? {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }
}

fn take_header(input: &mut &[u8]) -> Result<bool, DecodeError> {
    match input.iter().zip(HEADER).position(|(got, wanted)| got != wanted) {
        Some(last) if last == HEADER.len() - 1 => Err(DecodeError::UnsupportedVersion(input[last])),
        Some(_) => Err(DecodeError::NotAProbe),
        None => Ok(input.split_off(..HEADER.len()).is_some()),
    }
}

fn take_frame<'a>(input: &mut &'a [u8]) -> Result<Option<(u8, &'a [u8])>, DecodeError> {
    let (tag, prefix, length) = match **input {
        [tag, length @ ..0x80, ..] => (tag, 2, usize::from(length)),
        [tag, low, high, ..] => (tag, 3, usize::from(low & 0x7f) | usize::from(high) << 7),
        _ => return Ok(None),
    };
    if prefix + length > MAX_RECORD_BYTES {
        return Err(DecodeError::RecordTooLong);
    }
    Ok(input.split_off(..prefix + length).map(|frame| (tag, &frame[prefix..])))
}

struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn message(&mut self, tag: u8) -> Result<Option<Message>, DecodeError> {
        Ok(Some(match tag {
            wire::COMPILATION => Message::Compilation { at: self.number()?, duration: self.number()? },
            wire::SUBMITTER_CPU => Message::SubmitterCpu { cpu: self.number()? },
            wire::BETWEEN_DEVICES => Message::BetweenDevices { operation: self.number()? },
            wire::API => Message::Api { device: self.number()?, name: self.name()?, timing_error: self.number()? },
            wire::RANGE => Message::Range {
                at: self.number()?,
                name: self.name()?,
                chosen: self.number()?,
                shared: self.number()?,
            },
            wire::RANGE_END => Message::RangeEnd { at: self.number()?, began_at: self.number()? },
            wire::NOTICE => Message::Notice { text: self.name()? },
            wire::PRESENT => Message::Present { at: self.number()?, vsync: self.flag()? },
            _ => match self.record(tag)? {
                Some(timing) if tag == wire::TIMING && !self.0.is_empty() => {
                    Message::OnQueue { timing, queue: self.number()? }
                }
                record => return Ok(record.map(Message::Record)),
            },
        }))
    }

    /// `None` for a record that only a later version understands.
    fn record(&mut self, tag: u8) -> Result<Option<Record>, DecodeError> {
        Ok(Some(match tag {
            wire::HELLO => Record::Hello { pid: self.number()?, app: self.name()? },
            wire::DEVICE => Record::Device {
                id: self.number()?,
                name: self.name()?,
                vendor: self.name()?,
                kind: self.code(&wire::DEVICE_KINDS)?.unwrap_or(DeviceKind::Accelerator),
                pci: self.optional(Self::pci_address)?,
            },
            wire::OPERATION => {
                let (id, device) = (self.number()?, self.number()?);
                let kind = match self.number()? {
                    wire::KERNEL => Some(OperationKind::Kernel(self.name()?)),
                    wire::TRANSFER => self.code(&wire::DIRECTIONS)?.map(OperationKind::Transfer),
                    _ => None,
                };
                return Ok(kind.map(|kind| Record::Operation { id, device, kind }));
            }
            wire::LAUNCHES => Record::Launches {
                operation: self.number()?,
                at: self.number()?,
                exact: self.flag()?,
                count: self.number()?,
                work: self.number()?,
            },
            wire::TIMING => Record::Timing {
                operation: self.number()?,
                enqueued_at: self.number()?,
                wait: self.optional(Self::number)?,
                duration: self.optional(Self::number)?,
                device_start: self.optional(Self::number)?,
                weight: self.number()?,
                work: self.number()?,
            },
            wire::HOST => Record::Host { at: self.number()?, waiting: self.number()?, cpu: self.number()? },
            wire::FRAME_MARK => Record::FrameMark { at: self.number()? },
            wire::TEMPERATURE => {
                let (device, zigzag) = (self.number()?, self.number::<u32>()?);
                Record::Temperature { device, millicelsius: (zigzag >> 1) as i32 ^ -((zigzag & 1) as i32) }
            }
            wire::LOSSES => {
                let (reason, count) = (self.code(&wire::LOSS_REASONS)?, self.number()?);
                return Ok(reason.map(|reason| Record::Losses { reason, count }));
            }
            _ => return Ok(None),
        }))
    }

    fn number<T: TryFrom<u64>>(&mut self) -> Result<T, DecodeError> {
        let mut value = 0_u64;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = *self.0.split_off_first().ok_or(DecodeError::Malformed)?;
            let bits = u64::from(byte & 0x7f);
            if bits << shift >> shift != bits {
                break;
            }
            value |= bits << shift;
            if byte < 0x80 {
                return T::try_from(value).map_err(|_| DecodeError::Malformed);
            }
        }
        Err(DecodeError::Malformed)
    }

    fn flag(&mut self) -> Result<bool, DecodeError> {
        Ok(self.number::<u8>()? != 0)
    }

    fn optional<T>(&mut self, read: fn(&mut Self) -> Result<T, DecodeError>) -> Result<Option<T>, DecodeError> {
        if self.flag()? { read(self).map(Some) } else { Ok(None) }
    }

    fn name(&mut self) -> Result<String, DecodeError> {
        let length = self.number::<usize>()?;
        if length > MAX_NAME_BYTES {
            return Err(DecodeError::NameTooLong);
        }
        let bytes = self.0.split_off(..length).ok_or(DecodeError::Malformed)?;
        str::from_utf8(bytes).map(str::to_owned).map_err(|_| DecodeError::Malformed)
    }

    fn code<T: Copy>(&mut self, values: &[T]) -> Result<Option<T>, DecodeError> {
        Ok(values.get(self.number::<usize>()?).copied())
    }

    fn pci_address(&mut self) -> Result<PciAddress, DecodeError> {
        Ok(PciAddress { domain: self.number()?, bus: self.number()?, device: self.number()?, function: self.number()? })
    }
}
