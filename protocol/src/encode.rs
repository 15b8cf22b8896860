//! Records to bytes.

use std::borrow::Cow;

use crate::{MAX_NAME_BYTES, Message, OperationKind, Record, wire};

impl Message {
    /// Appends this message, as [`Record::encode`] does.
    pub fn encode(&self, out: &mut Vec<u8>) {
        frame(out, |fields| match *self {
            Self::Record(ref record) => record.encode_fields(fields),
            Self::Compilation { at, duration } => {
                fields.number(at).number(duration);
                wire::COMPILATION
            }
            Self::SubmitterCpu { cpu } => {
                fields.number(cpu);
                wire::SUBMITTER_CPU
            }
            Self::BetweenDevices { operation } => {
                fields.number(operation);
                wire::BETWEEN_DEVICES
            }
            Self::Api { device, ref name, timing_error } => {
                fields.number(device).name(name).number(timing_error);
                wire::API
            }
            Self::Range { at, ref name, chosen, shared } => {
                fields.number(at).name(name).number(chosen).number(shared);
                wire::RANGE
            }
            Self::RangeEnd { at, began_at } => {
                fields.number(at).number(began_at);
                wire::RANGE_END
            }
            Self::Notice { ref text } => {
                fields.name(text);
                wire::NOTICE
            }
            Self::Present { at, vsync } => {
                fields.number(at).number(vsync);
                wire::PRESENT
            }
            Self::OnQueue { ref timing, queue } => {
                let tag = timing.encode_fields(fields);
                fields.number(queue);
                tag
            }
        });
    }
}

/// `write` returns the tag.
fn frame(out: &mut Vec<u8>, write: impl FnOnce(&mut Fields) -> u8) {
    let start = out.len();
    out.extend([0, 0]);
    out[start] = write(&mut Fields(out));
    let length = out.len() - start - 2;
    if length < 0x80 {
        out[start + 1] = length as u8;
    } else {
        out[start + 1] = length as u8 | 0x80;
        out.insert(start + 2, (length >> 7) as u8);
    }
}

impl Record {
    /// Appends this record. Names are cut by [`shorten`], so that the result always decodes.
    pub fn encode(&self, out: &mut Vec<u8>) {
        frame(out, |fields| self.encode_fields(fields));
    }

    /// Returns the tag.
    fn encode_fields(&self, fields: &mut Fields) -> u8 {
        match *self {
            Self::Hello { pid, ref app } => {
                fields.number(pid).name(app);
                wire::HELLO
            }
            Self::Device { id, ref name, ref vendor, kind, pci } => {
                fields.number(id).name(name).name(vendor).code(&wire::DEVICE_KINDS, kind).number(pci.is_some());
                if let Some(pci) = pci {
                    fields.number(pci.domain).number(pci.bus).number(pci.device).number(pci.function);
                }
                wire::DEVICE
            }
            Self::Operation { id, device, ref kind } => {
                fields.number(id).number(device);
                match kind {
                    OperationKind::Kernel(name) => fields.number(wire::KERNEL).name(name),
                    OperationKind::Transfer(way) => fields.number(wire::TRANSFER).code(&wire::DIRECTIONS, *way),
                };
                wire::OPERATION
            }
            Self::Launches { operation, at, exact, count, work } => {
                fields.number(operation).number(at).number(exact).number(count).number(work);
                wire::LAUNCHES
            }
            Self::Timing { operation, enqueued_at, wait, duration, device_start, weight, work } => {
                fields.number(operation).number(enqueued_at);
                fields.optional(wait).optional(duration).optional(device_start).number(weight).number(work);
                wire::TIMING
            }
            Self::Host { at, waiting, cpu } => {
                fields.number(at).number(waiting).number(cpu);
                wire::HOST
            }
            Self::FrameMark { at } => {
                fields.number(at);
                wire::FRAME_MARK
            }
            Self::Temperature { device, millicelsius } => {
                fields.number(device).number(((millicelsius << 1) ^ (millicelsius >> 31)) as u32);
                wire::TEMPERATURE
            }
            Self::Losses { reason, count } => {
                fields.code(&wire::LOSS_REASONS, reason).number(count);
                wire::LOSSES
            }
        }
    }
}

struct Fields<'a>(&'a mut Vec<u8>);

impl Fields<'_> {
    fn number(&mut self, value: impl Into<u64>) -> &mut Self {
        let mut rest = value.into();
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.0.push(rest as u8);
        self
    }

    fn optional(&mut self, value: Option<u64>) -> &mut Self {
        match value {
            Some(value) => self.number(true).number(value),
            None => self.number(false),
        }
    }

    fn name(&mut self, name: &str) -> &mut Self {
        let name = shorten(name);
        self.number(name.len() as u64).0.extend_from_slice(name.as_bytes());
        self
    }

    fn code<T: PartialEq>(&mut self, values: &[T], value: T) -> &mut Self {
        self.number(values.iter().take_while(|other| **other != value).count() as u64)
    }
}

/// Fits a name in [`MAX_NAME_BYTES`]. A cut name ends in a hash of the whole, because generated
/// kernel names often differ only near their end.
pub fn shorten(name: &str) -> Cow<'_, str> {
    if name.len() <= MAX_NAME_BYTES {
        return Cow::Borrowed(name);
    }
    let fnv1a = name
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3));
    let suffix = format!("~{fnv1a:016x}");
    Cow::Owned(name[..name.floor_char_boundary(MAX_NAME_BYTES - suffix.len())].to_owned() + &suffix)
}
