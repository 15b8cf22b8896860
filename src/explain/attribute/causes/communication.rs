//! A collective or a copy between devices takes longer. Its time is mostly the links' and the slowest peer's.

use crate::explain::attribute::side::OperationUse;
use crate::explain::attribute::suspect::Suspect;
use crate::explain::{Cause, Evidence, Shift};
use crate::timeline::Operation;

/// How the names of NCCL's kernels begin, in all its releases.
const COLLECTIVES: &str = "nccl";

pub fn find(of: &Operation, before: &OperationUse, after: &OperationUse) -> Option<Suspect> {
    let name = of.name();
    let seconds = Shift { before: before.seconds(), after: after.seconds() };
    let evidence = if of.is_between_devices {
        Evidence::CopiesBetweenDevices { seconds }
    } else if name.label().starts_with(COLLECTIVES) {
        Evidence::Collective { operation: name.kind.clone(), seconds }
    } else {
        return None;
    };
    Some(Suspect::new(Cause::Communication, &name.device, evidence))
}
