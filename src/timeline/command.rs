//! One timed command. A timeline keeps only their sums, so whoever wants each takes it as it passes.

use std::sync::Arc;
use std::time::Duration;

use accel_protocol::{Message, Record};

use super::{OperationName, Program};
use crate::model::{Event, ProgramId, Time};

pub type CommandSink = Arc<dyn Fn(&Command) + Send + Sync>;

pub struct Command<'a> {
    pub program: ProgramId,
    pub app: &'a str,
    pub operation: &'a OperationName,
    /// The probe's number for it. Older probes and recordings have none.
    pub queue: Option<u32>,
    pub enqueued_at: Time,
    pub wait: Option<Duration>,
    pub duration: Duration,
    /// On the device's own clock.
    pub device_start: Option<Time>,
    /// How many commands it stands for.
    pub weight: u32,
    /// Work items or bytes.
    pub work: u64,
}

impl<'a> Command<'a> {
    /// `event` is one that `program` has taken.
    pub fn of(event: &Event, id: ProgramId, program: &'a Program) -> Option<Self> {
        let (record, queue) = match event {
            Event::Probe(Message::Record(record)) => (record, None),
            Event::Probe(Message::OnQueue { timing, queue }) => (timing, Some(*queue)),
            _ => return None,
        };
        let &Record::Timing { operation, enqueued_at, wait, duration, device_start, weight, work } = record else {
            return None;
        };
        Some(Self {
            program: id,
            app: &program.app.name,
            operation: program.operation_with_id(operation)?.name(),
            queue,
            enqueued_at: Time(enqueued_at),
            wait: wait.map(Duration::from_nanos),
            duration: Duration::from_nanos(duration?),
            device_start: device_start.map(Time),
            weight,
            work,
        })
    }
}
