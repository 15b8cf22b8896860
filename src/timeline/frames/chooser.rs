//! Decides where a program's frames come from.

use accel_protocol::{Direction, OperationKind};

use super::activity::{Activity, ActivityKind};
use super::boundary::{Boundary, Marker};
use super::inference::OperationRole;
use super::pattern::Pattern;
use crate::timeline::{FrameSource, Nesting, OVERFLOW, Operation};

/// A failed inference is tried again when the records have grown by this, which keeps its total cost linear.
const RETRY_GROWTH: f64 = 1.25;

#[derive(Clone, Debug, Default)]
pub struct Chooser {
    wanted_kernel: Option<String>,
    pub has_marks: bool,
    pub has_presents: bool,
    /// The prefix of the ranges that the marks stand for, if they are not the program's own.
    pub range: Option<String>,
    /// How many records the window held when a pattern was last looked for in vain.
    pub inferred_at_length: usize,
    latest: Option<(Pattern, FrameSource)>,
    doubted: Option<FrameSource>,
}

impl Chooser {
    pub fn new(frame_kernel: Option<&str>) -> Self {
        Self { wanted_kernel: frame_kernel.map(String::from), ..Self::default() }
    }

    /// With nothing inferred yet.
    pub fn afresh(&self) -> Self {
        Self { inferred_at_length: 0, latest: None, doubted: None, ..self.clone() }
    }

    /// Whether `source` is a guess that nothing bears out.
    pub fn doubts(&self, source: &FrameSource) -> bool {
        self.doubted.as_ref() == Some(source)
    }

    /// The kernel that the user named, else the program's own marks, else its presents.
    pub fn given(&self, operations: &[Operation]) -> Option<(Boundary, FrameSource)> {
        let named = |(name, launches): (&str, u32)| {
            let own = (0..).zip(operations).filter(|(_, own)| own.name().is_kernel() && own.name().label() == name);
            let markers: Vec<Marker> = own.map(|(operation, _)| Marker { operation, launches }).collect();
            let source = || FrameSource::Kernel { name: name.into(), launches, inferred: false };
            (!markers.is_empty()).then(|| (Boundary::Launches(markers), source()))
        };
        let wanted = self.wanted_kernel.iter().flat_map(|wanted| frame_kernels(wanted)).find_map(named);
        let marks = || (Boundary::Mark, self.range.clone().map_or(FrameSource::Marks, FrameSource::Range));
        let presents = self.has_presents.then_some((Boundary::Present, FrameSource::Present));
        wanted.or_else(|| self.has_marks.then(marks)).or(presents)
    }

    /// The pattern of the launches in `window`. A loop that goes on under other names keeps its source.
    pub fn infer(&mut self, window: &[Activity], operations: &[Operation]) -> Option<(Boundary, FrameSource)> {
        if window.len() as f64 <= self.inferred_at_length as f64 * RETRY_GROWTH {
            return None;
        }
        self.inferred_at_length = window.len();
        let name_of = |index: u32| operations[index as usize].name();
        let role = |index| match &name_of(index).kind {
            OperationKind::Kernel(name) if name != OVERFLOW => OperationRole::Kernel,
            OperationKind::Kernel(_) | OperationKind::Transfer(Direction::Copy | Direction::Fill) => {
                OperationRole::Other
            }
            OperationKind::Transfer(_) => OperationRole::HostTransfer,
        };
        let mut pattern = Pattern::infer(window, &|index| (role(index), name_of(index).label()))?;
        // No frame ends within a submission.
        for marker in
            pattern.markers.iter_mut().filter(|own| operations[own.operation as usize].nesting == Nesting::Inside)
        {
            marker.launches = marker.launches.checked_next_multiple_of(smallest_batch(window, marker.operation))?;
        }
        let &Marker { operation, launches } = pattern.markers.first()?;
        let source = match self.latest.take() {
            Some((earlier, source)) if pattern.goes_on_from(&earlier) => source,
            _ if !name_of(operation).is_kernel() => FrameSource::Transfer {
                direction: name_of(operation).label().into(),
                kernel: name_of(pattern.kernel).label().into(),
            },
            _ => FrameSource::Kernel { name: name_of(operation).label().into(), launches, inferred: true },
        };
        let boundary = Boundary::Launches(pattern.markers.clone());
        if !pattern.is_sure {
            self.doubted = Some(source.clone());
        }
        self.latest = Some((pattern, source.clone()));
        Some((boundary, source))
    }
}

fn smallest_batch(window: &[Activity], of: u32) -> u32 {
    let size = |activity: &Activity| match activity.kind {
        ActivityKind::Launches { operation, exact: true, count, .. } if operation == of => Some(count),
        _ => None,
    };
    window.iter().filter_map(size).min().unwrap_or(1)
}

/// The readings of `NAME` or `NAME:N`, as a kernel and its launches in a frame. A kernel's whole name comes first.
pub fn frame_kernels(text: &str) -> impl Iterator<Item = (&str, u32)> {
    let split =
        text.rsplit_once(':').and_then(|(name, count)| Some((name, count.parse().ok().filter(|&count| count > 0)?)));
    [(text, 1)].into_iter().chain(split)
}
